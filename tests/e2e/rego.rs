//! The real OPA, which conftest embeds, judges the same Rego that gatefold's own tests hold.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, objects, rego, repository, strings};

#[test]
fn opa_compiles_what_gatefold_compiles_and_refuses_what_it_refuses() {
    for case in rego::cases().iter().filter(|case| case.verdict != "refused") {
        let scratch = Scratch::with(&[("input.json", "{}")]);
        for (index, module) in case.modules.iter().enumerate() {
            scratch.write(&format!("policy/{index}.rego"), module);
        }
        let version = if case.is_v1 { "v1" } else { "v0" };
        let run = scratch
            .run(&format!("conftest test --rego-version {version} --namespace none input.json"));
        assert_eq!(run.code == 0, case.verdict == "valid", "{}: {}", case.name, run.all());
        assert!(run.code == 0 || run.stderr.contains("rego_"), "{}: {}", case.name, run.all());
    }
}

#[test]
fn opa_gives_the_messages_that_gatefold_is_held_to() {
    let mut cases = include_str!("../cases/evaluation.txt").split("\n== ").skip(1);
    let scratch =
        Scratch::with(&[("input.json", cases.next().unwrap().split_once('\n').unwrap().1)]);
    for case in cases {
        let (heading, rest) = case.split_once('\n').unwrap();
        let (rego, expected) = rest.split_once("-- messages").unwrap();
        scratch.write("policy/p.rego", format!("package main\n{rego}"));
        let version = if heading.ends_with(" v1") { "v1" } else { "v0" };
        let run = scratch
            .run(&format!("conftest test --rego-version {version} --output json input.json"));
        let run = run.exits(1);
        if expected.contains("eval_conflict_error") {
            assert!(run.stderr.contains(expected.trim()), "{heading}: {}", run.stderr);
            continue;
        }
        let results = run.objects().pop().unwrap_or_else(|| panic!("{heading}: {}", run.stderr));
        let failures = &results[0]["failures"];
        let mut messages: Vec<_> =
            failures.as_array().unwrap().iter().map(|each| each["msg"].as_str().unwrap()).collect();
        messages.sort_unstable();
        assert_eq!(messages, expected.lines().skip(1).collect::<Vec<_>>(), "{heading}");
    }
}

/// The templates of the examples and of the tests' own cases, with their constraints.
fn own_policies() -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.copy_in(&repository().join("examples/policies"), "a");
    scratch.copy_in(&repository().join("examples/kustomize/base"), "b");
    scratch.copy_in(&repository().join("tests/cases/judging"), "c");
    scratch.objects_by_file(".").into_values().flatten().collect()
}

#[test]
fn gatefold_test_finds_the_violations_that_opa_finds() {
    let text = fs::read_to_string(repository().join("tests/cases/judging/objects.yaml")).unwrap();
    let (subjects, policies, mut compared) = (objects(&text), own_policies(), 0);
    let mut inventory = json!({});
    for each in &subjects {
        let keys = [
            &each["metadata"]["namespace"],
            &each["apiVersion"],
            &each["kind"],
            &each["metadata"]["name"],
        ];
        *keys.iter().fold(&mut inventory["namespace"], |at, key| &mut at[key.as_str().unwrap()]) =
            each.clone();
    }
    for template in policies.iter().filter(|each| each["kind"] == "ConstraintTemplate") {
        let (target, kind) =
            (&template["spec"]["targets"][0], &template["spec"]["crd"]["spec"]["names"]["kind"]);
        let source = if target["rego"].is_null() { &target["code"][0]["source"] } else { target };
        let mut constraint = policies.iter().find(|each| each["kind"] == *kind).unwrap().clone();
        // OPA knows no match.
        constraint["spec"]["match"] = json!({});
        let scratch = Scratch::with(&[
            ("objects.yaml", &text),
            ("policy.yaml", &format!("{template}\n---\n{constraint}\n")),
            ("data/all.json", &json!({"inventory": inventory}).to_string()),
            ("policy/own.rego", source["rego"].as_str().unwrap()),
        ]);
        for (at, lib) in strings(&source["libs"]).iter().enumerate() {
            scratch.write(&format!("policy/{at}.rego"), lib);
        }
        for each in &subjects {
            let review =
                json!({"object": each, "kind": {"kind": each["kind"]}, "operation": "CREATE"});
            let input = json!({"review": review, "parameters": constraint["spec"]["parameters"]});
            scratch.write(
                &format!("inputs/{}.json", each["metadata"]["name"].as_str().unwrap()),
                input.to_string(),
            );
        }
        let version = source["version"].as_str().unwrap_or("v0");
        let opa = scratch.run(&format!("conftest test --rego-version {version} --all-namespaces --data data --output json inputs"));
        let mut theirs = Vec::new();
        for result in opa.exits(1).objects()[0].as_array().unwrap() {
            let failures = result["failures"].as_array().into_iter().flatten();
            theirs.extend(failures.map(|each| format!("{} {}", result["filename"], each["msg"])));
        }
        let ours = scratch
            .run("gatefold test policy.yaml --objects objects.yaml --format json")
            .objects()
            .remove(0);
        let ours = ours["violations"].as_array().unwrap().iter().map(|each| {
            format!(
                "\"inputs/{}.json\" {}",
                each["object"]["name"].as_str().unwrap(),
                each["message"]
            )
        });
        let mut ours: Vec<_> = ours.collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{kind}");
        compared += 1;
    }
    assert_eq!(compared, 5);
}
