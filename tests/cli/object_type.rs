//! A manifest whose type keys are wrong is named by every command, and never vanishes.

use crate::support::manifests::*;
use crate::support::{Scratch, function};

/// `object` with each way of getting the keys wrong that make it one.
fn spoilt(object: &str) -> Vec<String> {
    let without = |key: &str| {
        object.split_inclusive('\n').filter(|line| !line.starts_with(key)).collect::<String>()
    };
    let respelt = |pairs: &[(&str, &str)]| {
        pairs.iter().fold(object.to_owned(), |text, (old, new)| text.replacen(old, new, 1))
    };
    vec![
        respelt(&[("apiVersion:", "apiversion:")]),
        respelt(&[("apiVersion:", "api_version:")]),
        respelt(&[("kind:", "Kind:")]),
        respelt(&[("apiVersion:", "ApiVersion:"), ("kind:", "KIND:")]),
        respelt(&[("metadata:", "Metadata:")]),
        respelt(&[("name:", "Name:")]),
        without("apiVersion:"),
        without("kind:"),
    ]
}

#[test]
fn no_command_passes_over_a_manifest_with_a_misspelt_or_missing_type_key() {
    let all = [template("Limits"), constraint("Labels", "second"), config_map("web")];
    for text in all.iter().flat_map(|object| spoilt(object)) {
        let scratch = Scratch::with(&[
            ("p/good.yaml", &policy()),
            ("p/typo.yaml", &text),
            ("good.yaml", &policy()),
        ]);
        let before = scratch.files(".");
        for (command, code) in [
            ("check p --split=false --ignore depends-on", 1),
            ("render p", 1),
            ("render p -o out", 1),
            ("render p -o - --applier argocd", 1),
            ("plan p", 1),
            ("apply p --dry-run", 1),
            ("diff p", 2),
            ("wait p", 2),
            ("test p --objects good.yaml", 2),
            ("test good.yaml --objects p", 2),
        ] {
            scratch.run(&format!("gatefold {command}")).exits(code).says("p/typo.yaml");
        }
        scratch.run("gatefold lint").says("p/typo.yaml").never_says("0 errors, 0 warnings");
        assert!(scratch.files(".") == before);
        let input = stream(&[&policy(), &text]);
        assert_eq!(function(&input, "").exits(1).says("error[").stdout, input);
        let items = resource_list(&[&template("Labels"), &text]);
        assert!(function(&items, "").exits(1).says("severity: error").stdout.starts_with(&items));
    }
}

#[test]
fn a_list_a_suite_or_a_broken_file_with_such_a_key_is_named_too() {
    let items = list("apiVersion: v1\nKind: List\n", &[&config_map("a")]);
    function(&items, "").exits(1).says("error[object-type]").says("write `kind`");
    let suite = "apiVersion: test.gatekeeper.sh/v1alpha1\nKind: Suite\ntests: []\n";
    Scratch::with(&[("s.yaml", suite)]).run("gatefold test").exits(2).says("s.yaml: line 1");
    let broken = Scratch::with(&[("a.yaml", "apiversion: v1\nKind: [\n")]);
    broken.run("gatefold check .").exits(2).says("error[unreadable-file]");
}

#[test]
fn what_may_be_no_manifest_stops_nothing() {
    let scratch = Scratch::with(&[
        ("a.yaml", &config_map("a")),
        ("consul.json", r#"{"Kind": "service-defaults", "Name": "web"}"#),
        ("azure.json", r#"{"apiVersion": "2024-01-01", "kind": "StorageV2", "name": "store"}"#),
        ("values.yaml", "kind: Deployment\nreplicas: 2\n"),
    ]);
    scratch.run("gatefold check .").ok().says("0 warnings");
    scratch.write("bare.yaml", "metadata: {name: b}\nspec: {}\n");
    scratch.run("gatefold render . -o -").ok().says("warning[object-type]").says("bare.yaml");
    scratch.remove("bare.yaml");
    scratch.write("patch.yaml", "kind: ConfigMap\nmetadata: {name: a}\n");
    scratch.run("gatefold lint").ok().says("warning[object-type]");
    scratch.write(".krmignore", "patch.yaml\n");
    scratch.run("gatefold check .").ok().says("0 warnings");
}
