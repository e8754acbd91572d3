//! What `check` promises a CI job: exact places, every file, and no engine where things change.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{Scratch, function};

const CHECK: &str = "gatefold check --split=false --ignore depends-on";

fn with_rego(body: &str) -> String {
    template("Labels").replace("{ false }", body)
}

fn with_cel(expression: &str) -> String {
    let code = json!([{"engine": "K8sNativeValidation", "source": {"validations": [{"expression": expression}]}}]);
    format!("{}      code: {code}\n", template("Labels"))
}

/// The text that the first finding points at.
fn marked(manifest: &str) -> String {
    let run = Scratch::with(&[("a.yaml", manifest)]).run(&format!("{CHECK} --format json a.yaml"));
    let place = run.objects()[0]["findings"][0]["location"].take();
    let [line, column, end] =
        ["line", "column", "endColumn"].map(|key| place[key].as_u64().unwrap() as usize - 1);
    manifest.lines().nth(line).unwrap().chars().take(end).skip(column).collect()
}

#[test]
fn a_finding_in_code_points_at_its_own_word_in_the_file() {
    let line = "\n          ";
    for (body, word) in [
        (format!("{{{line}x := \"é\"{line}nosuch(x) }}"), "nosuch(x)"),
        (format!("{{{line}\"é\"\t== stray }}"), "stray"),
        (format!("{{ true }} {{{line}true{line}(1) == nosuch(2) }}"), "nosuch(2)"),
        (format!("{{{line}\"é\"\t== \"a\" && true }}"), "&"),
        (format!("{{ true }}{line}p {{ 1 in [1] }}"), "in"),
    ] {
        let manifest = with_rego(&body);
        assert_eq!(marked(&manifest), word);
        assert_eq!(marked(&manifest.replace('\n', "\r\n")), word);
    }
    assert_eq!(marked(&with_cel("'stray' == \"é\" &&\n  stray")), "stray");
    assert_eq!(marked(&with_cel("true &&\n  'é' = 1")), "=");
}

#[test]
fn the_engines_stop_check_and_nothing_else() {
    let broken = stream(&[&with_rego("{ nosuch(1) }"), &constraint("Labels", "owner")]);
    function(&broken, "--fail-on warnings").ok().never_says("nosuch`");
    function(&broken, "--mode check").exits(1).says("there is no function `nosuch`");
    let scratch = Scratch::with(&[("p/a.yaml", &broken)]);
    scratch.run("gatefold render p").ok();
    scratch.run("gatefold check p").exits(1).says("1 error, 0 pending changes");
}

#[test]
fn fail_on_stops_a_render_too() {
    let scratch = Scratch::with(&[("p/a.yaml", &constraint("Labels", "owner"))]);
    scratch.run("gatefold render p --fail-on lock-out").ok();
    scratch
        .run("gatefold render p --fail-on missing-template")
        .exits(1)
        .says("error[missing-template]");
    scratch.run("gatefold check p --fail-on warnings --ignore missing-template").ok();
    scratch.run("gatefold check p --fail-on errors").exits(2).says("it takes warnings, or one of");
}

#[test]
fn a_file_that_cannot_be_parsed_is_a_finding_and_the_rest_is_checked() {
    let scratch = Scratch::with(&[
        ("p/a.yaml", "apiVersion: v1\nkind: [\n"),
        ("p/b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Name }}\n"),
        ("p/c.yaml", &constraint("Labels", "owner")),
    ]);
    for paths in ["p", "p/a.yaml p/b.yaml p/c.yaml"] {
        let run = scratch.run(&format!("{CHECK} --format json {paths}")).exits(2);
        let found = run.objects()[0]["findings"].take();
        let found: Value = found
            .as_array()
            .unwrap()
            .iter()
            .map(|each| json!([each["rule"], each["location"]["file"]]))
            .collect();
        assert_eq!(
            found,
            json!([
                ["unreadable-file", "p/a.yaml"],
                ["unreadable-file", "p/b.yaml"],
                ["missing-template", "p/c.yaml"]
            ])
        );
    }
    scratch
        .run(&format!("{CHECK} --format github p"))
        .exits(2)
        .says("::error file=p/b.yaml,line=4,col=9,");
    let sarif =
        scratch.pipe("kind: [", &format!("{CHECK} --format sarif -")).exits(2).objects().remove(0);
    let rule = &sarif["runs"][0]["tool"]["driver"]["rules"][0];
    assert_eq!(rule["id"], "unreadable-file");
    assert!(rule["help"]["markdown"].as_str().unwrap().contains("```diff"), "{rule}");
    scratch.run("gatefold render p").exits(2).says("p/a.yaml: line");
}

#[test]
fn code_that_is_too_deep_to_judge_is_named_and_crashes_nothing() {
    let nested = format!("{}1{}", "(".repeat(900), ")".repeat(900));
    let deep_cel =
        [nested.clone(), "true ? 1 : ".repeat(900) + "1", "1".to_owned() + &" in x".repeat(20_000)];
    // Kubernetes has a limit of its own for these.
    for expression in &deep_cel {
        Scratch::new()
            .pipe(with_cel(expression), &format!("{CHECK} -"))
            .exits(1)
            .says("error[invalid-cel]")
            .says(" limit");
    }
    let doubling = format!("[1]{}.size() == 1", ".map(x, {x: x})".repeat(60));
    for manifest in [with_cel(&doubling), with_rego(&format!("{{ {nested} }}"))] {
        Scratch::new()
            .pipe(manifest, &format!("{CHECK} -"))
            .ok()
            .says("info[unjudged]")
            .says(", 1 not judged");
    }
}
