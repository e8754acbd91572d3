//! Plants values in Secrets, and searches what every command prints in every format.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::mock::{Mock, status};
use crate::support::policies::{policy_with, rego};
use crate::support::{Run, Scratch, function, seeded};

const COMMANDS: [&str; 19] = [
    "check p",
    "check p --format json",
    "check p --format sarif",
    "check p --format github",
    "lint p",
    "lint p --format json",
    "lint p --format sarif",
    "lint p --format github",
    "plan p",
    "plan p --format json",
    "render p --diff",
    "render p -o out --diff",
    "apply p --dry-run",
    "test p",
    "test p --format json",
    "test p --format junit",
    "test p --objects p",
    "test p --objects p --format json",
    "test p --objects p --format junit",
];

fn secret(fields: &str) -> String {
    object("v1", "Secret", "db") + "  namespace: default\n" + fields + "\n"
}

fn namespace_with(copy: &str) -> String {
    object("v1", "Namespace", "copy") + &format!("  annotations: {{copy: {}}}\n", Value::from(copy))
}

/// A package in which `value` is in a Secret, and a Namespace holds `copy`. A policy quotes both.
fn package(value: &str, copy: &str) -> Scratch {
    let (text, encoded) = (Value::from(value), BASE64_STANDARD.encode(value));
    let quoting = rego(
        "v := [o.data[_], base64.decode(o.data.b), upper(o.stringData.a)][_]; msg := sprintf(\"got %v\", [v])",
    );
    let copying = rego("msg := sprintf(\"copy %v\", [o.metadata.annotations.copy])");
    let suite = object("test.gatekeeper.sh/v1alpha1", "Suite", "s")
        + "tests:\n- name: t\n  template: policy.yaml\n  constraint: policy.yaml\n  cases:\n"
        + "  - {name: c, object: fixture.yaml, assertions: [{violations: 0}]}\n";
    let values = format!("stringData:\n  a: {text}\ndata:\n  b: {encoded} # {text}");
    let copy = namespace_with(copy);
    Scratch::with(&[
        ("p/policy.yaml", &stream(&[&policy_with(&quoting, ""), &secret(&values)])),
        (
            "p/copies.yaml",
            &policy_with(&copying, "").replace("rule", "copy").replace("Rule", "Copy"),
        ),
        ("p/fixture.yaml", &secret(&values).replace("name: db", "name: other")),
        ("p/copy.yaml", &copy),
        ("p/suite.yaml", &suite),
    ])
}

#[track_caller]
fn assert_well_formed(command: &str, run: &Run) {
    if command.ends_with("json") || command.ends_with("sarif") {
        serde_json::from_str::<Value>(&run.stdout).expect(command);
    } else if command.ends_with("junit") {
        quick_junit::Report::deserialize_from_str(&run.stdout).expect(command);
    }
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn no_command_prints_a_value_in_any_format(
        parts in prop::collection::vec("[\"'<>&%{}\\[\\]\\\\ \n:é,#]{0,3}", 3),
    ) {
        let value = format!("Zq7a{}Zq7b41Xw{}Zq7c{}", parts[0], parts[1], parts[2]);
        let scratch = package(&value, &value);
        let encoded = BASE64_STANDARD.encode(&value);
        let mut withheld = 0;
        for command in COMMANDS {
            let run = scratch.run(&format!("gatefold {command}"));
            assert_well_formed(command, &run);
            withheld += usize::from(run.all().contains("withheld"));
            ["Zq7", "ZQ7", &encoded[..12]].into_iter().fold(run, Run::never_says);
        }
        prop_assert!(withheld >= 12, "only {withheld} commands had anything to withhold");
    }
}

#[test]
fn a_part_of_a_file_in_a_secret_is_withheld_on_its_own() {
    for (file, part) in [
        (
            "-----BEGIN KEY-----\r\nZq7b41Xw+abc\r\nZq7/second==\r\n-----END KEY-----\r\n",
            "Zq7/second==",
        ),
        ("user: me\npassword: 'Zq7 with spaces'\n", "Zq7 with spaces"),
        (r#"{"auths": {"a.test": {"password": "Zq7\"quoted"}}}"#, "Zq7\"quoted"),
        ("postgres://me:Zq7-pass@db/shop", "Zq7-pass"),
    ] {
        let run = package(file, part).run("gatefold check p");
        run.says("copy (withheld)").never_says("Zq7");
    }
}

#[test]
fn a_short_or_common_value_changes_nothing_else() {
    let outputs = |value| {
        let scratch = package(value, "plain");
        let outputs = COMMANDS.map(|command| scratch.run(&format!("gatefold {command}")).all());
        // The record of an output folder has a checksum of each file.
        outputs
            .map(|text| text.lines().filter(|line| !line.contains(".yaml\": ")).collect::<String>())
    };
    let expected = outputs("Zq7b41Xw");
    for value in ["a", "true", "template", "default", "ConstraintTemplate", "\"message\": \""] {
        for ((command, found), expected) in COMMANDS.iter().zip(outputs(value)).zip(&expected) {
            assert_eq!(&found, expected, "{value:?} in {command}");
        }
    }
}

#[test]
fn a_message_about_a_secret_is_shown_only_if_its_values_play_no_part() {
    let scratch = Scratch::case("secrets");
    for format in ["text", "json", "junit"] {
        let run = scratch.run(&format!("gatefold test policy --objects secret --format {format}"));
        run.exits(1).says("withheld, since it may quote a Secret").never_says("CANARY");
    }
    let labelled = rego("not o.metadata.labels.owner; msg := \"it needs an owner\"");
    scratch.write("labels.yaml", policy_with(&labelled, ""));
    scratch.run("gatefold test labels.yaml --objects secret").exits(1).says("it needs an owner");

    let peeking =
        rego("msg := upper(base64.decode(data.inventory.namespace[_].v1.Secret.db.data.pin))");
    scratch.write("peek.yaml", policy_with(&peeking, ""));
    scratch.write("o.yaml", stream(&[&secret("stringData: {pin: xq}"), &config_map("a")]));
    let run = scratch.run("gatefold test peek.yaml --objects o.yaml");
    run.exits(1).says("ConfigMap/a").says("withheld").never_says("XQ");
}

#[test]
fn a_suite_still_asserts_on_the_message_that_is_withheld() {
    let scratch = package("xq", "plain");
    scratch.replace("p/suite.yaml", "violations: 0", "violations: 1, message: got XQ");
    scratch.run("gatefold test p").ok().says("1 passed");
}

#[test]
fn an_excerpt_leaves_out_a_line_that_holds_a_value() {
    let scratch = Scratch::case("secrets");
    scratch.run("gatefold check one-line").exits(1).says("t.json:1:").never_says("CANARY");
    let items = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "creationTimestamp": null}},
        {"stringData": {"pw": "xq"}, "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}},
    ]);
    scratch.write(
        "l/list.json",
        json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string(),
    );
    scratch.run("gatefold check l --applier argocd").says("list.json:1:").never_says("xq");
}

#[test]
fn the_function_returns_its_items_whole_and_withholds_in_its_results() {
    let quoting = rego("msg := o.metadata.annotations.copy");
    let policy = policy_with(&quoting, "");
    let (template, constraint) = policy.split_once("---\n").unwrap();
    let copy = namespace_with("Zq7b41Xw");
    let input = resource_list(&[template, constraint, &copy, &secret("stringData: {a: Zq7b41Xw}")]);
    let run = function(&input, "--mode check");
    let (items, results) = run.stdout.split_once("\nresults:").unwrap();
    assert_eq!(items.matches("Zq7b41Xw").count(), 2);
    for said in [results, &run.stderr] {
        assert!(said.contains("(withheld)") && !said.contains("Zq7"), "{said}");
    }
    let scratch = package("Zq7b41Xw", "plain");
    scratch.run("gatefold render p -o -").ok().says("a: \"Zq7b41Xw\"");
}

#[test]
fn a_patch_drops_context_that_holds_a_value_and_is_never_applied_with_a_mask() {
    let near = secret("  creationTimestamp: null\ntype: Opaque\nstringData:\n  pin: xq");
    let scratch = Scratch::with(&[("p/a.yaml", &near)]);
    let run = scratch.run("gatefold render p --diff --applier argocd").ok().says("@@ -4,5 +4,4 @@");
    run.never_says("xq").never_says("withheld");

    let utf16 = near.encode_utf16().flat_map(u16::to_le_bytes);
    scratch.write("p/b.yaml", [0xff, 0xfe].into_iter().chain(utf16).collect::<Vec<_>>());
    scratch.replace("p/a.yaml", "name: db", "name: a");
    scratch.write("p/.krmignore", "broken.yaml\n");
    scratch.write("p/broken.yaml", secret("stringData:\n  key: |\n    xq\n  pin: 'xq\n\t- ["));
    scratch.write("p/kustomization.yaml", "resources: [a.yaml, b.yaml]\nsecretGenerator:\n- name: g\n  literals: [k=xq]\n  envs: [g.env]\n  files: [k=key]\n");
    scratch.write("p/g.env", "PIN=xq\n");
    scratch.write("p/key", "xq");
    // With an inventory it is copied, and not built.
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    let run = scratch.run("gatefold render p -o out --diff").ok().never_says("xq");
    let run = run.says("+  pin: (withheld)").says("@@ line 1, with a Secret's values withheld @@");
    run.says("and b/out/b.yaml differ").says("and b/out/g.env differ").says("broken.yaml");
}

#[test]
fn the_clusters_words_about_a_secret_are_withheld_and_others_are_not() {
    let denial = "admission webhook \"validation.gatekeeper.sh\" denied the request: [weak] is QX\n[more] QX";
    for is_synced in [false, true] {
        let mock = Mock::start(move |request| {
            let list = |item: Value| Some((200, String::new(), json!({"items": [item]})));
            match &request.line {
                line if line.starts_with("PATCH") => Some(status(403, denial)),
                line if line.contains("/syncsets") && is_synced => {
                    list(json!({"spec": {"gvks": [{"version": "v1", "kind": "Secret"}]}}))
                }
                line if line.contains("/constrainttemplates") => {
                    let peeking = rego("msg := data.inventory.namespace[_].v1.Secret[_].data.a");
                    list(crate::support::objects(&policy_with(&peeking, "")).remove(0))
                }
                _ => None,
            }
        });
        for command in ["gatefold apply -", "gatefold diff -", "gatefold diff - --format json"] {
            let run = mock.scratch().pipe(secret("stringData: {a: xq}"), command).exits(1);
            run.says("[weak] (withheld, since").says("[more] (withheld").never_says("QX");
            let run = mock.scratch().pipe(config_map("a"), command).exits(1).says("[weak]");
            assert_eq!(run.all().contains("QX"), !is_synced, "{}", run.all());
        }
    }
}

#[test]
fn text_from_a_cluster_starts_no_ci_command() {
    let words = "x\n::error::a\n  ::add-mask::b\r::stop-commands::c ##[group]d ##vso[task.complete]e ##teamcity[f]";
    for is_denial in [true, false] {
        let mock = Mock::start(move |request| {
            let object = serde_json::from_str(&request.body).ok();
            let object = object.filter(|_| request.line.starts_with("PATCH"))?;
            Some(match is_denial {
                true => {
                    status(403, &format!("admission webhook \"v\" denied the request: {words}"))
                }
                false => (200, format!("Warning: 299 - {}\r\n", Value::from(words)), object),
            })
        });
        let diffs = ["text", "markdown", "json"].map(|format| format!("diff - --format {format}"));
        for command in diffs.iter().map(String::as_str).filter(|_| is_denial).chain(["apply -"]) {
            let run = mock.scratch().pipe(config_map("a"), &format!("gatefold {command}"));
            let run =
                run.says("add-mask").never_says("##[").never_says("##vso").never_says("##team");
            let mut lines = run.stdout.split(['\n', '\r']).chain(run.stderr.split(['\n', '\r']));
            assert_eq!(lines.find(|line| line.trim_start().starts_with("::")), None);
            if command.ends_with("json") {
                assert!(
                    run.objects()[0]["problems"][0]["message"].as_str().unwrap().ends_with(words)
                );
            }
        }
    }
}
