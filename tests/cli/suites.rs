//! `gatefold test` on gator suites.

use serde_json::Value;

use crate::support::Scratch;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::*;

const SUITE: &str = "\
kind: Suite
apiVersion: test.gatekeeper.sh/v1alpha1
tests:
  - name: labels
    template: template.yaml
    constraint: constraint.yaml
    expansion: expansion.yaml
    cases:
      - {name: bad, object: bad.yaml, assertions: [{violations: 1, message: ^no$}]}
      - {name: good, object: good.yaml, assertions: [{violations: no}]}
      - {name: implied, object: app.yaml, assertions: [{message: Implied by pods}]}
      - {name: later, object: absent.yaml, skip: true}
  - {name: typo, template: template.yaml, constraint: invalid.yaml, invalid: true}
";

fn repository() -> Scratch {
    Scratch::with(&[
        ("p/suite.yaml", SUITE),
        ("p/template.yaml", &Key.template()),
        ("p/constraint.yaml", &Key.constraint("team")),
        ("p/invalid.yaml", &Key.constraint("typo").replace("key: team", "key: 1")),
        ("p/expansion.yaml", &expansion()),
        ("p/bad.yaml", &pod("bad")),
        ("p/good.yaml", &pod("good").replace("  namespace", "  labels: {team: a}\n  namespace")),
        ("p/app.yaml", &deployment("app")),
    ])
}

fn results(scratch: &Scratch, code: i32) -> Vec<String> {
    let report = scratch.run("gatefold test --format json").exits(code).objects().remove(0);
    let line =
        |case: &Value| ["test", "name", "result"].map(|key| case[key].as_str().unwrap()).join(" ");
    report["cases"].as_array().unwrap().iter().map(line).collect()
}

/// One case of the policy `Rule`, with `more` added to it.
fn one_case(target: &str, object: &str, more: &str) -> Scratch {
    let suite = format!(
        "{}  - {{template: rule.yaml, constraint: rule.yaml, name: t, cases: [{{name: c, object: object.yaml, {more}}}]}}\n",
        SUITE.split("  - name").next().unwrap()
    );
    Scratch::with(&[
        ("suite.yaml", &suite),
        ("rule.yaml", &policy_with(target, "")),
        ("object.yaml", object),
    ])
}

#[test]
fn a_suite_passes_before_and_after_the_split() {
    let scratch = repository();
    let expected = [
        "labels bad passed",
        "labels good passed",
        "labels implied passed",
        "labels later skipped",
        "typo  passed",
    ];
    assert_eq!(results(&scratch, 0), expected);
    scratch.run("gatefold render p").ok();
    assert!(scratch.path("p/pre/template.yaml").exists());
    assert_eq!(results(&scratch, 0), expected);
}

#[test]
fn a_failure_shows_what_was_expected_and_found_at_the_suites_line() {
    let scratch = repository();
    scratch.replace("p/suite.yaml", "violations: 1, message: ^no$", "violations: 2");
    insta::assert_snapshot!(scratch.run("gatefold test p").exits(1).stdout);
}

#[test]
fn junit_keeps_a_message_as_text() {
    let scratch =
        one_case(&rego(r#"msg := "]]><a>&\u001b""#), &shop(), "assertions: [{violations: no}]");
    let run = scratch.run("gatefold test --format junit").exits(1);
    run.says(r#"failures="1""#).says(r"]]&gt;&lt;a&gt;&amp;\u{1b}").never_says("\u{1b}");
}

#[test]
fn a_case_sees_its_inventory_and_its_admission_review() {
    let lookup = rego("data.inventory.cluster.v1.Namespace[msg]");
    let scratch =
        one_case(&lookup, &pod("a"), "inventory: [shop.yaml], assertions: [{message: shop}]");
    scratch.write("shop.yaml", shop());
    assert_eq!(results(&scratch, 0), ["t c passed"]);

    let review = "apiVersion: admission.k8s.io/v1\nkind: AdmissionReview\nrequest:\n  operation: DELETE\n  userInfo: {username: ann}\n  oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web}}\n";
    let who = rego(
        r#"msg := concat(" ", [input.review.userInfo.username, input.review.operation, o.metadata.name])"#,
    );
    let scratch = one_case(&who, review, "assertions: [{message: ann DELETE web}]");
    assert_eq!(results(&scratch, 0), ["t c passed"]);
}

#[test]
fn what_was_not_run_is_no_pass() {
    Scratch::with(&[("a.yaml", &policy())])
        .run("gatefold test")
        .exits(2)
        .says("found no gator suite");
    for (body, reason) in [
        (
            r#"http.send({"url": "http://127.0.0.1:1", "method": "get"}); msg := "x""#,
            "it calls http.send",
        ),
        (r#"external_data({"provider": "p", "keys": []}); msg := "x""#, "it calls external_data"),
        (
            r#"n := numbers.range(1, 999); n[_] + n[_] + n[_] + n[_] < 0; msg := "x""#,
            "too much time",
        ),
    ] {
        let scratch = one_case(&rego(body), &shop(), "assertions: [{violations: no}]");
        scratch.run("gatefold test").exits(2).says(reason).says("0 passed, 0 failed, 1 unjudged");
    }
    let scratch = repository();
    scratch.remove("p/good.yaml");
    scratch.replace("p/invalid.yaml", "key: 1", "key: a");
    let failed: Vec<_> =
        results(&scratch, 1).into_iter().filter(|each| each.ends_with("failed")).collect();
    assert_eq!(failed, ["labels good failed", "typo  failed"]);
}

#[test]
fn a_suite_that_the_repository_excludes_is_not_run() {
    let scratch = repository();
    scratch.write("vendor/suite.yaml", SUITE);
    scratch.run("gatefold test").exits(1);
    scratch.write("gatefold.toml", "exclude = [\"vendor/**\"]\n");
    scratch.run("gatefold test").ok().says("of 1 suite");
}

#[test]
fn run_chooses_tests_and_cases_as_gator_does() {
    let scratch = repository();
    for (pattern, ran) in [
        ("", "bad good implied typo"),
        ("label", "bad good implied"),
        ("^(bad|typo)$", "bad typo"),
        ("labels//d$", "bad good implied"),
        ("^lab//oo", "good"),
        ("//impl", "implied typo"),
    ] {
        let run = scratch.run(&format!("gatefold test --format json --run '{pattern}'")).ok();
        let report = run.objects().remove(0);
        let passed =
            report["cases"].as_array().unwrap().iter().filter(|it| it["result"] == "passed");
        let names =
            passed.map(|it| it[if it["name"] == "" { "test" } else { "name" }].as_str().unwrap());
        assert_eq!(names.collect::<Vec<_>>().join(" "), ran, "{pattern}");
    }
    scratch.run("gatefold test --run absent").exits(2).says("leaves none of the 5 cases");
    scratch.run("gatefold test --run 'a//b//c'").exits(2).says("one // at most");
    scratch.run("gatefold test --run '('").exits(2).says("not a regular expression");
}

#[test]
fn what_rego_prints_is_shown_only_with_a_case_that_fails() {
    let noisy = rego(r#"print("seen", o.kind); msg := "no""#);
    let passing = one_case(&noisy, &shop(), "assertions: [{violations: 1}]").run("gatefold test");
    assert!(!passing.exits(0).all().contains("seen"));
    let failing = one_case(&noisy, &shop(), "assertions: [{violations: no}]");
    let run = failing.run("gatefold test").exits(1);
    assert!(run.stdout.contains("printed: seen Namespace") && !run.stderr.contains("seen"));
    let report = failing.run("gatefold test --format json").objects().remove(0);
    assert_eq!(report["cases"][0]["printed"][0], "seen Namespace");
}
