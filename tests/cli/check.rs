//! The output formats of `check` and `plan`.

use crate::support::Scratch;
use crate::support::manifests::*;

/// A name with a line break, a workflow command, an escape sequence and quotes.
const AWKWARD: &str = r#""x\n::error::é \e[31m\u009b\"] --> 100%""#;

fn awkward_package() -> Scratch {
    let misspelt = format!(
        "{{apiVersion: constraints.gatekeeper.sh/v1beta1, metadata: {{name: {AWKWARD}}}, kind: Lables}}\r\n"
    );
    Scratch::with(&[("p/a, b:\u{1b}.yaml", &misspelt), ("p/t.yaml", &template("Labels"))])
}

#[test]
fn every_format_has_the_right_place_and_keeps_input_as_text() {
    for format in ["text", "json", "github", "sarif"] {
        let report =
            awkward_package().run(&format!("gatefold check ./p --format {format}")).exits(1).stdout;
        assert!(!report.contains(|c: char| c.is_control() && c != '\n'), "{report:?}");
        insta::assert_snapshot!(format, report.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
}

#[test]
fn a_column_on_a_long_line_is_right() {
    let line = format!(
        "{{data: {{a: {}}}, apiVersion: v1, metadata: {{name: a}}, kind: ",
        "é".repeat(3000)
    );
    let scratch = Scratch::with(&[("a.yaml", &format!("{line}Pod}}"))]);
    let report = scratch
        .run("gatefold check a.yaml --forbid-kinds Pod")
        .exits(1)
        .says(&format!("a.yaml:1:{}", line.chars().count() + 1));
    assert!(report.stdout.len() < 1000);
}

#[test]
fn folders_are_checked_apart_and_files_together() {
    let scratch = Scratch::with(&[
        ("a/t.yaml", &template("Labels")),
        ("b/t.yaml", &template("Labels")),
        ("c.yaml", &constraint("Labels", "c")),
    ]);
    scratch.run("gatefold check a b").ok();
    scratch
        .run("gatefold check a/t.yaml c.yaml")
        .exits(1)
        .says("error[depends-on]")
        .says("0 warnings");
    scratch.run("gatefold check missing").exits(2).says("cannot read missing");
}

#[test]
fn plan_shows_what_waits_for_what() {
    let scratch = Scratch::with(&[
        ("my p/Kptfile", KPTFILE),
        ("my p/a.yaml", &stream(&[&policy(), &config_map(AWKWARD)])),
    ]);
    for format in ["text", "mermaid", "json"] {
        insta::assert_snapshot!(
            format!("plan-{format}"),
            scratch.run(&format!("gatefold plan 'my p' --format {format}")).ok().stdout
        );
    }
    awkward_package().run("gatefold plan p").exits(1).says("error[constraint-kind]");
}
