use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, GATEFOLD, Scratch, annotation, example, repository};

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
        .says("delete the files of the other stage");
    assert_eq!(scratch.names("."), before.into_keys().collect::<Vec<_>>());
}

/// kpt after beta.67 is in no registry, so this is a stand-in for it.
fn as_under_current_kpt(mut scratch: Scratch) -> Scratch {
    scratch.write_program("../current/gatefold", include_str!("../stand_in/current_kpt.sh"));
    scratch.put_first_on_path(&scratch.path("../current"));
    scratch.env.insert("REAL_GATEFOLD", GATEFOLD.into());
    scratch.env.insert("STDERR_FILE", scratch.path("../stderr").into());
    scratch
}

/// Renders, and returns what current kpt would store of the function's step.
fn said_by_the_function(scratch: &Scratch) -> String {
    scratch.run("kpt fn render p --allow-exec --results-dir ../results").ok();
    let results = scratch.read("../results/results.yaml");
    let ours = crate::support::objects(&results).pop().unwrap();
    let step = serde_json::json!({"stderr": scratch.read("../stderr"), "results": ours["results"]});
    step.to_string()
}

#[test]
fn under_current_kpt_a_selector_loses_no_nested_pipeline() {
    let [old, new] = [nested_package(), as_under_current_kpt(nested_package())];
    for scratch in [&old, &new] {
        scratch
            .run("kpt fn eval p --exec gatefold --exclude-kind Kptfile")
            .exits(1)
            .says("a selector hides");
        scratch.replace(
            "p/Kptfile",
            "exec: gatefold",
            "exec: gatefold\n      exclude: [{kind: Secret}]",
        );
        scratch.run("kpt fn render p --allow-exec").ok();
    }
    for stage in ["pre", "post"] {
        assert!(new.read(&format!("p/{stage}/team/Kptfile")).contains("exec: set-level"));
    }
    assert!(new.files("p") == old.files("p"));
}

#[test]
fn what_kpt_would_store_is_the_same_at_the_second_render() {
    let scratch = as_under_current_kpt(nested_package());
    scratch.write("p/a.yaml", constraint("Elsewhere", "a"));
    scratch.write("p/z.yaml", wildcard_webhook("Mutating"));
    let first = said_by_the_function(&scratch);
    assert!(first.contains("missing-template") && first.contains("webhook-coverage"), "{first}");
    assert_eq!(said_by_the_function(&scratch), first);
}
