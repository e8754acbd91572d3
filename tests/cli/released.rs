//! What released versions wrote still opens, and what they printed is still there.

use std::fs;

use serde_json::Value;

use crate::support::{Scratch, function, repository};

pub const MODES: [(&str, &str); 7] = [
    ("kpt", ""),
    ("per-stage", "--inventory per-stage"),
    ("emit-crds", "--emit-crds"),
    ("kubectl", "--applier kubectl"),
    ("flux", "--applier flux --flux-path policy"),
    ("argocd", "--applier argocd"),
    ("config-sync", "--applier config-sync"),
];

fn fixture(name: &str) -> String {
    fs::read_to_string(repository().join(format!("tests/released/v1/{name}.txt"))).unwrap()
}

pub fn unpack(scratch: &Scratch, name: &str, folder: &str) {
    let archive = format!("\n{}", fixture(name).strip_suffix('\n').unwrap());
    for file in archive.split("\n==> ").skip(1) {
        let (path, text) = file.split_once(" <==\n").unwrap();
        scratch.write(&format!("{folder}/{path}"), text);
    }
}

pub fn released(mode: &str) -> Scratch {
    let scratch = Scratch::new();
    unpack(&scratch, "source", "source");
    unpack(&scratch, mode, ".");
    scratch
}

#[test]
fn a_released_package_passes_check_and_render_changes_no_byte() {
    for (mode, flags) in MODES {
        let scratch = released(mode);
        let before = scratch.files(".");
        assert!(before.contains_key("out/.gatefold-output"));
        scratch.run(&format!("gatefold check out {flags}")).ok();
        for paths in ["out", "source -o out"] {
            scratch.run(&format!("gatefold render {paths} {flags}")).ok().says("nothing to change");
            assert!(scratch.files(".") == before, "{mode}: render {paths}");
        }
    }
}

#[test]
fn a_released_manifest_still_says_what_may_be_removed() {
    let scratch = released("kpt");
    scratch.run("gatefold render source -o out --split=false").ok();
    assert!(!scratch.path("out/pre").exists() && scratch.path("out/shop.yaml").exists());
}

#[test]
fn a_released_journal_resumes() {
    for killed in ["killed-while-creating", "killed-while-removing"] {
        let scratch = Scratch::new();
        unpack(&scratch, killed, "p");
        unpack(&scratch, "in-place", "finished");
        scratch.run("gatefold check p").exits(2).says("was interrupted");
        scratch.run("gatefold render p").ok();
        assert!(scratch.files("p") == scratch.files("finished"), "{killed}");
    }
}

/// Whether `new` has all that `old` has. Wording, commands and the order of lists may change.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old)| {
            new.get(key).is_some_and(|new| match key.as_str() {
                "message" | "help" => new.is_string(),
                "commands" | "byHand" => new.is_array(),
                _ => keeps(new, old),
            })
        }),
        (Value::Array(new), Value::Array(old)) => {
            old.iter().all(|old| new.iter().any(|new| keeps(new, old)))
        }
        _ => new == old,
    }
}

#[test]
fn no_field_of_the_json_is_gone() {
    for (mode, flags) in MODES {
        let scratch = released(mode);
        for (command, code) in [("check", 1), ("plan", 0)] {
            let run = scratch.run(&format!("gatefold {command} source --format json {flags}"));
            let [new, old] = [run.exits(code).stdout, scratch.read(&format!("{command}.json"))]
                .map(|text| serde_json::from_str::<Value>(&text).unwrap());
            assert!(keeps(&new, &old), "{mode}: {command} gave {new:#}\nand once gave {old:#}");
        }
    }
}

#[test]
fn no_rule_id_or_key_is_gone() {
    let ids: Vec<_> = fixture("rule-ids").lines().map(str::to_owned).collect();
    assert_eq!(ids.len(), 42);
    function("", &format!("--ignore {}", ids.join(","))).ok();
    let keys: String = fixture("keys").lines().map(|key| format!("    {key}:\n")).collect();
    assert_eq!(keys.lines().count(), 16);
    let list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nfunctionConfig:\n";
    function(&format!("{list}  apiVersion: v1\n  kind: ConfigMap\n  data:\n{keys}"), "").ok();
}
