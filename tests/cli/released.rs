//! What released versions wrote still opens, and what they printed is still there.

use std::fs;

use serde_json::Value;

use crate::support::manifests::{constraint, object};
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
    fs::read_to_string(repository().join(format!("tests/released/{name}.txt"))).unwrap()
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
    unpack(&scratch, "v1/source", "source");
    unpack(&scratch, &format!("v1/{mode}"), ".");
    scratch
}

#[test]
fn a_released_package_passes_check_and_render_changes_no_byte() {
    for (mode, flags) in MODES.into_iter().filter(|(mode, _)| !["argocd", "flux"].contains(mode)) {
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
fn late_waves_are_pending_until_render_replaces_them() {
    for paths in ["out", "source -o out"] {
        let (scratch, flags) = (released("argocd"), "--applier argocd");
        let before = scratch.files("out");
        let check = || scratch.run(&format!("gatefold check out {flags}"));
        check().exits(1).says("error[argocd-order]").says("0 errors, 2 pending changes");
        scratch.run(&format!("gatefold render {paths} {flags}")).ok();
        check().ok().never_says("does not wait");
        scratch.run(&format!("gatefold render source -o anew {flags}")).ok();
        assert_eq!(scratch.objects_by_file("out"), scratch.objects_by_file("anew"));
        let mut changed = scratch.files("out");
        changed.retain(|path, bytes| before[path] != *bytes && !path.starts_with('.'));
        assert_eq!(Vec::from_iter(changed.keys()), ["team/labels.yaml"]);
        scratch.run(&format!("gatefold render {paths} {flags}")).ok().says("nothing to change");
    }
}

#[test]
fn named_health_checks_and_stale_expressions_are_pending_until_render_replaces_them() {
    for paths in ["out", "source -o out"] {
        let (scratch, flags) = (released("flux"), "--applier flux --flux-path policy");
        let check = || scratch.run(&format!("gatefold check out {flags}"));
        check().exits(1).says("error[flux]").says("0 errors, 4 pending changes");
        scratch.run(&format!("gatefold render {paths} {flags}")).ok();
        check().ok().never_says("is your own").never_says("of yours");
        scratch.run(&format!("gatefold render source -o anew {flags}")).ok();
        assert_eq!(scratch.object("out/flux.yaml"), scratch.object("anew/flux.yaml"));
    }
}

#[test]
fn a_health_expression_that_the_user_edited_stays_and_is_named() {
    for paths in ["out", "source -o out"] {
        let (scratch, flags) = (released("flux"), "--applier flux --flux-path policy");
        scratch.replace("out/flux.yaml", "size(status.byPod) > 0", "size(status.byPod) > 2");
        let entry = || scratch.object("out/flux.yaml")["spec"]["healthCheckExprs"][0].clone();
        let before = entry();
        scratch.run(&format!("gatefold render {paths} {flags}")).ok();
        assert!(entry()["current"] == before["current"] && entry()["failed"] != before["failed"]);
        scratch.run(&format!("gatefold check out {flags}")).ok().says("`current` is your own");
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
    for killed in ["v1/killed-while-creating", "v1/killed-while-removing"] {
        let scratch = Scratch::new();
        unpack(&scratch, killed, "p");
        unpack(&scratch, "v1/in-place", "finished");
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
        // The objects are then in the stages that they had.
        let flags = if mode == "flux" {
            format!("{flags} --inventory per-stage")
        } else {
            flags.to_owned()
        };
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
    for (release, id_count, key_count) in [("v1", 42, 16), ("v2", 78, 19)] {
        let [ids, keys] = ["rule-ids", "keys"].map(|name| fixture(&format!("{release}/{name}")));
        assert_eq!((ids.lines().count(), keys.lines().count()), (id_count, key_count));
        function("", &format!("--ignore {}", ids.replace('\n', ","))).ok();
        let keys: String = keys.lines().map(|key| format!("    {key}:\n")).collect();
        let list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nfunctionConfig:\n";
        function(&format!("{list}  apiVersion: v1\n  kind: ConfigMap\n  data:\n{keys}"), "").ok();
    }
}

#[test]
fn a_released_record_passes_check_and_joins_to_the_bytes_that_were_split() {
    for (mode, flags) in MODES {
        let scratch = Scratch::new();
        unpack(&scratch, "v2/source", "source");
        unpack(&scratch, &format!("v2/{mode}"), "p");
        let record = scratch.read("p/pre/Kptfile");
        assert!(["commits", "ownEdges", "homes", "patches"].iter().all(|it| record.contains(it)));
        let run = |command| scratch.run(&format!("gatefold {command} p --split {flags}")).ok();
        if mode == "flux" {
            run("render").says("warning[flux-move]");
        }
        let split = scratch.files("p");
        let objects = if mode == "emit-crds" { 10 } else { 8 };
        run("check").says(&format!("checked {objects} objects")).never_says("is your own");
        run("render").says("nothing to change");
        assert!(scratch.files("p") == split, "{mode}");
        run("join");
        let [mut joined, mut source] = ["p", "source"].map(|folder| scratch.files(folder));
        // A file of several objects keeps its sync waves.
        if mode == "argocd" {
            assert!(joined.remove("cost.yaml").is_some() && source.remove("cost.yaml").is_some());
        }
        assert!(joined == source, "{mode}");
    }
}

#[test]
fn a_released_record_still_tells_that_an_update_was_dropped() {
    let scratch = Scratch::new();
    unpack(&scratch, "v2/kpt", "p");
    scratch.replace("p/Kptfile", "1a2b3c4", "5d6e7f8");
    scratch.run("gatefold check p").exits(1).says("the objects are still from 1a2b3c4");
}

#[test]
fn a_released_gatefold_toml_with_every_key_means_what_it_meant() {
    let scratch = Scratch::new();
    unpack(&scratch, "v2/repository", ".");
    let (before, settings) = (scratch.files("."), scratch.read("repo/gatefold.toml"));
    for key in fixture("v2/keys").lines().chain(["exclude", "path", "values"]) {
        assert!(settings.lines().any(|line| line.starts_with(&format!("{key} = "))), "{key}");
    }
    scratch.run("gatefold render repo -o out").ok().says("taking the 3 packages");
    let mut changed = scratch.files(".");
    assert!(changed.keys().eq(before.keys()));
    changed.retain(|path, bytes| before[path] != *bytes);
    // It ignores `flux-move`, so its workloads stay where they are.
    assert_eq!(Vec::from_iter(changed.keys()), ["out/prod/.gatefold-output", "out/prod/flux.yaml"]);
    scratch.run("gatefold render repo -o anew").ok();
    assert_eq!(scratch.object("anew/prod/flux.yaml"), scratch.object("out/prod/flux.yaml"));
    assert_eq!(
        scratch.read("anew/prod/governed/quota.yaml"),
        scratch.read("out/prod/post/quota.yaml")
    );
    assert!(scratch.files("anew/templates-only") == scratch.files("out/templates-only"));
    scratch.run("gatefold render repo/prod").ok();
    scratch.run("gatefold check repo/prod").ok().says("checked 5 objects");
    scratch.write("repo/prod/web.yaml", object("networking.k8s.io/v1", "Ingress", "web"));
    scratch.write("repo/prod/lost.yaml", constraint("Lost", "lost"));
    let run = scratch.run("gatefold check repo/prod").exits(1);
    run.says("error[forbidden-kind]").says("error[missing-template]");
}
