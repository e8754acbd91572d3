//! `diff --base FOLDER`. The end-to-end tests have git revisions, overlays and charts.

use serde_json::Value;

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::{assign, pod};

fn report(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("gatefold diff {arguments} --format json")).exits(1).objects().remove(0)
}

/// The value at `pointer` in each item of a list of the report.
fn each<'r>(report: &'r Value, list: &str, pointer: &str) -> Vec<&'r str> {
    report[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.pointer(pointer).unwrap().as_str().unwrap())
        .collect()
}

fn labelled(name: &str, label: &str) -> String {
    pod(name).replace("  namespace:", &format!("  labels: {{{label}: a}}\n  namespace:"))
}

fn suite(cases: &[&str]) -> String {
    let cases: Vec<_> = cases
        .iter()
        .map(|name| {
            format!("{{name: {name}, object: {name}.yaml, assertions: [{{violations: yes}}]}}")
        })
        .collect();
    object("test.gatekeeper.sh/v1alpha1", "Suite", "s")
        + &format!(
            "tests: [{{name: t, template: ../p.yaml, constraint: ../p.yaml, cases: [{}]}}]\n",
            cases.join(", ")
        )
}

#[test]
fn who_is_newly_denied_or_allowed_comes_from_objects_workloads_and_the_suites_of_both() {
    let scratch = Scratch::with(&[
        ("prod/p.yaml", &Key.policy()),
        ("prod/tests/suite.yaml", &suite(&["dropped"])),
        ("prod/tests/dropped.yaml", &labelled("dropped", "owner")),
        (
            "staging/p.yaml",
            &stream(&[
                &Key.policy().replace("{key: team}", "{key: owner}"),
                &labelled("own", "owner"),
            ]),
        ),
        ("staging/tests/suite.yaml", &suite(&["added"])),
        ("staging/tests/added.yaml", &labelled("added", "team")),
        ("apps/web.yaml", &labelled("web", "team").replace("  namespace: shop\n", "")),
    ]);
    let found = report(&scratch, "staging --base prod --objects apps -n shop");
    assert_eq!(each(&found, "newlyDenied", "/file"), ["apps/web.yaml", "staging/tests/added.yaml"]);
    assert_eq!(each(&found, "newlyAllowed", "/object/name"), ["dropped", "own"]);
    assert_eq!(each(&found, "changes", "/action"), ["update", "create"]);
    assert_eq!(
        (&found["base"], &found["judged"], each(&found, "unknown", "/reason").len()),
        (&"prod".into(), &4.into(), 0)
    );
    scratch.run("gatefold diff staging --base staging").ok().says("base: staging\nno changes\n");
}

#[test]
fn new_code_or_parameters_that_no_object_shows_have_an_unknown_effect() {
    let scratch =
        Scratch::with(&[("old/p.yaml", &Key.policy()), ("new/p.yaml", &Renamed.policy())]);
    let found = report(&scratch, "new --base old --applier flux");
    assert_eq!(each(&found, "unknown", "/object/kind"), ["ConstraintTemplate", "NeedLabel"]);
    assert_eq!(found["unsafe"][0]["commits"].as_array().unwrap().len(), 3);
    assert_eq!(report(&scratch, "new --base old")["unsafe"], Value::Array(Vec::new()));
    scratch
        .pipe(Renamed.policy(), "gatefold diff - --base old")
        .exits(1)
        .says("the effect is unknown");
}

#[test]
fn a_library_of_templates_is_judged_with_the_constraints_of_its_suites() {
    let scratch = Scratch::new();
    for (root, template) in
        [("old", Key.template()), ("new", Key.template().replace("not input", "input"))]
    {
        scratch.write(&format!("{root}/kustomization.yaml"), "resources: [t.yaml]\n");
        scratch.write(&format!("{root}/t.yaml"), template);
        scratch.write(&format!("{root}/tests/c.yaml"), Key.constraint("sample"));
        scratch.write(&format!("{root}/tests/bare.yaml"), pod("bare"));
        scratch.write(
            &format!("{root}/tests/suite.yaml"),
            suite(&["bare"]).replace("../p.yaml, constraint: ../p", "../t.yaml, constraint: c"),
        );
    }
    let found = report(&scratch, "new --base old --applier argocd");
    assert_eq!(
        (each(&found, "newlyAllowed", "/object/name"), each(&found, "unknown", "/reason")),
        (vec!["bare"], vec![])
    );
    scratch
        .run("gatefold lint new --base old --applier argocd")
        .says("ConstraintTemplate/needlabel enforces less: it no longer denies Pod/shop/bare");
}

#[test]
fn the_root_covers_every_package_in_one_report() {
    let kind = |name: &str| {
        Key.policy().replace("NeedLabel", name).replace("needlabel", &name.to_lowercase())
    };
    let scratch = Scratch::new();
    for (root, packages) in [
        ("old", [("same", "A"), ("gone", "B"), ("changed", "C"), ("was", "E")]),
        ("new", [("same", "A"), ("added", "D"), ("changed", "C"), ("is", "E")]),
    ] {
        for (folder, name) in packages {
            scratch.write(&format!("{root}/{folder}/Kptfile"), KPTFILE);
            scratch.write(&format!("{root}/{folder}/p.yaml"), kind(name));
        }
        scratch.write(&format!("{root}/loose/templates/t.yaml"), Key.template());
        scratch.write(&format!("{root}/loose/{root}/c.yaml"), Key.constraint("team"));
    }
    scratch.replace("new/changed/p.yaml", "[shop]", "[till]");
    let found = report(&scratch, "new --base old");
    assert_eq!(
        each(&found, "changes", "/package"),
        ["new/added", "new/added", "new/changed", "new/gone", "new/gone"]
    );
    assert_eq!(each(&found, "weaker", "/object/kind"), ["C", "B"]);
    let comment = scratch.run("gatefold diff new --base old --format markdown").exits(1).stdout;
    insta::assert_snapshot!(comment);
    let mut warned = scratch.run("gatefold lint new --base old --format json").ok().findings();
    warned.retain(|it| it.contains("weaker"));
    assert_eq!(
        warned,
        [
            "warning weaker-enforcement new/changed/p.yaml:23",
            "warning weaker-enforcement new/gone/p.yaml:null"
        ]
    );
}

#[test]
fn a_template_in_another_folder_counts_for_each_environment() {
    let scratch = Scratch::new();
    for (root, version) in [("old", Key), ("new", Renamed)] {
        scratch.write(&format!("{root}/templates/t.yaml"), version.template());
        ["dev", "prod"].iter().for_each(|name| {
            scratch.write(&format!("{root}/{name}/c.yaml"), version.constraint("team"))
        });
    }
    let found = scratch
        .run("gatefold lint new --base old --applier config-sync --format json")
        .exits(1)
        .findings();
    assert_eq!(
        found,
        ["error unsafe-change new/dev/c.yaml:4", "error unsafe-change new/prod/c.yaml:4"]
    );
}

#[test]
fn what_cannot_be_read_is_named_and_never_taken_for_a_removal() {
    let broken = Key.policy() + "  : [";
    let scratch = Scratch::with(&[("old/a/p.yaml", &Key.policy()), ("new/a/p.yaml", &broken)]);
    for (arguments, code) in [("new --base old", 2), ("old --base new", 1)] {
        let run = scratch.run(&format!("gatefold diff {arguments}"));
        run.exits(code).says("new/a/p.yaml").never_says("prune N").never_says("create N");
    }
    scratch.write("new/a/p.yaml", "kind: [");
    scratch.run("gatefold diff new --base old").exits(2).never_says("prune N");
    scratch.run("gatefold lint old --base new").ok().says("is not judged");
    scratch.run("gatefold diff new --base missing").exits(2).says("is no folder");
    scratch.run("gatefold diff new --objects old").exits(2).says("--base");
}

#[test]
fn the_values_of_a_secret_are_withheld_on_both_sides() {
    let secret =
        |value: &str| object("v1", "Secret", "s") + &format!("stringData: {{key: {value}}}\n");
    let scratch = Scratch::with(&[
        ("old/s.yaml", &secret("first-hunter2")),
        ("new/s.yaml", &secret("second-hunter2")),
    ]);
    for format in ["text", "json", "markdown"] {
        scratch
            .run(&format!("gatefold diff new --base old --format {format}"))
            .exits(1)
            .says("and changed")
            .never_says("hunter2");
    }
}

#[test]
fn a_change_to_a_mutator_shows_in_the_objects_that_it_newly_alters() {
    let setting = |name, location, value| assign(name, location).replace("/tmp", value);
    let old = setting("folder", "spec.containers[name:*].workingDir", "/tmp");
    let idle = setting("plain", "spec.hostNetwork", "false");
    let secret = object("v1", "Secret", "login") + "stringData: {pin: q7z}\n";
    let scratch = Scratch::with(&[
        ("old/policy.yaml", &old),
        ("new/policy.yaml", &stream(&[&old.replace("folder", "renamed"), &idle])),
        ("app.yaml", &stream(&[&pod("web"), &secret])),
    ]);
    let command = "gatefold diff new --base old --objects app.yaml";
    scratch.run(command).exits(1).never_says("ltered");
    let pin = setting("pin", "data.pin", "azl4").replace("[Pod]", "[Secret]");
    scratch.write("new/policy.yaml", stream(&[&old.replace("/tmp", "/srv"), &pin]));
    let run = scratch.run(command).exits(1).says("2 altered by a mutator").never_says("unknown");
    let run = run.says(r#"sets spec.containers[name: c].workingDir to "/srv""#);
    run.says("sets data.pin\n").never_says("cTd6").never_says("no longer be updated");
    let report = scratch.run(&format!("{command} --format json")).objects().remove(0);
    assert_eq!(report["altered"][0]["mutator"]["name"], "folder");
}
