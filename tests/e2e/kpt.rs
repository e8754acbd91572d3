use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, Scratch, annotation, example, repository};

const STEP: &str = "pipeline:\n  mutators:\n    - exec: gatefold\n";

/// `set-level` is a stand-in for apply-setters, whose image cannot be pulled in CI.
fn nested_package() -> Scratch {
    let mut scratch = Scratch::with(&[
        ("p/Kptfile", &format!("{KPTFILE}{STEP}")),
        ("p/mixed.yaml", &policy().replace("abels", "imits")),
    ]);
    package_with_setters("p/team", "set-level")
        .iter()
        .for_each(|(path, text)| scratch.write(path, text));
    scratch.write_program("bin/set-level", r#"exec yq '.functionConfig.data.level as $l | (.items[] | select(.kind == "Labels") | .spec.parameters.level) = $l'"#);
    scratch.put_first_on_path(&scratch.path("bin"));
    scratch
}

#[test]
fn the_example_works() {
    example::run("kpt");
}

#[test]
fn the_repository_renders() {
    Scratch::new()
        .run(&format!("kpt fn render -o stdout '{}'", repository().display()))
        .ok()
        .says("kind: Kptfile");
}

#[test]
fn render_eval_and_the_command_line_agree() {
    let reference = nested_package();
    reference.run("gatefold render p").ok();
    assert!(reference.names("p").contains(&"post/team/setters.yaml".to_owned()));
    for (command, result) in [
        ("kpt fn render p --allow-exec", "p"),
        ("kpt fn render p --allow-exec -o out", "out"),
        ("kpt fn eval p --exec gatefold", "p"),
        ("kpt fn eval p --exec gatefold -o out", "out"),
    ] {
        let scratch = nested_package();
        scratch.run(command).ok();
        assert_eq!(scratch.objects_by_file(result), reference.objects_by_file("p"), "{command}");
        assert!(
            scratch
                .read(&format!("{result}/post/team/setters.yaml"))
                .contains("# the end of the setters")
        );
        assert!(
            !scratch.read(&format!("{result}/post/team/constraint.yaml")).contains("# the end")
        );
        scratch.run(&format!("gatefold check {result}")).ok();
    }
}

#[test]
fn a_split_package_keeps_working() {
    let scratch = nested_package();
    let render = || drop(scratch.run("kpt fn render p --allow-exec").ok());
    render();
    let first = scratch.files("p");
    render();
    assert!(scratch.files("p") == first);

    scratch.replace("p/post/team/setters.yaml", "level: high", "level: low");
    scratch.write("p/team/constraint.yaml", constraint("Labels", "added"));
    render();
    assert!(scratch.read("p/post/team/constraint.yaml").contains("level: low # kpt-set: ${level}"));
    assert_eq!(
        annotation(&scratch.object("p/post/team/constraint-2.yaml"), DEPENDS_ON),
        Some(&*edge_to("Labels"))
    );
}

#[test]
fn kpt_shows_errors_and_changes_nothing() {
    let scratch = Scratch::with(&[
        ("Kptfile", KPTFILE),
        ("a.yaml", &policy().replace("name: labels", "name: x-labels")),
    ]);
    let before = scratch.files(".");
    scratch
        .run("kpt fn eval --exec gatefold")
        .exits(1)
        .says("[error] templates.gatekeeper.sh/v1/ConstraintTemplate/x-labels metadata.name");
    scratch.write("a.yaml", policy());
    scratch.run("kpt fn eval --exec gatefold -- mode=check").exits(1).says("depends-on");
    scratch
        .run("kpt fn eval --exec gatefold --exclude-kind Kptfile")
        .exits(1)
        .says("a selector hides");
    scratch
        .run("kpt fn eval --exec gatefold -- stage=pre")
        .exits(1)
        .says("delete the files of the other half");
    assert_eq!(scratch.names("."), before.into_keys().collect::<Vec<_>>());
}
