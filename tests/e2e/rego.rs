//! The real OPA, which conftest embeds, judges the same Rego that gatefold's own tests hold.

use crate::support::{Scratch, rego};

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
fn opa_gives_the_messages_that_the_adapter_is_held_to() {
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
        let results = run.objects().pop().unwrap_or_else(|| panic!("{heading}: {}", run.stderr));
        let failures = &results[0]["failures"];
        let mut messages: Vec<_> =
            failures.as_array().unwrap().iter().map(|each| each["msg"].as_str().unwrap()).collect();
        messages.sort_unstable();
        assert_eq!(messages, expected.lines().skip(1).collect::<Vec<_>>(), "{heading}");
    }
}
