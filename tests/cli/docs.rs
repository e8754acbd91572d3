//! Keeps the manual and the examples in step with the program.

use std::fs;

use crate::support::{Scratch, example, function, repository};

fn doc(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The program lists what it accepts when it refuses something.
fn listed_after(message: &str, marker: &str) -> Vec<String> {
    message.trim().split_once(marker).unwrap().1.split(", ").map(str::to_owned).collect()
}

#[test]
fn every_rule_has_a_section_a_file_and_a_snapshot() {
    let ids = listed_after(&function("", "--ignore x").exits(2).stderr, "one of ");
    let rules = doc("docs/rules.md");
    let sections: Vec<_> =
        rules.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap()).collect();
    assert_eq!(sections.iter().map(|(id, _)| *id).collect::<Vec<_>>(), ids);
    let scratch = Scratch::new();
    scratch.copy_in(&repository().join("src/rules"), ".");
    let files = scratch.names(".");
    for (id, text) in sections {
        assert!(text.contains("```diff\n") || id == "deploy", "{id} has no before and after");
        assert!(rules.contains(&format!(" [{id}](#{id})")), "{id} is not in the index");
        let file = format!("/{}.rs", id.replace('-', "_"));
        assert!(
            ["deploy", "not-enforced", "unread-policy", "unreadable-file"].contains(&id)
                || files.iter().any(|path| path.ends_with(&file)),
            "{id} has no file"
        );
        // `check` reports neither: `plan` has snapshots of the one, and the other needs a cluster.
        assert!(
            ["deploy", "not-enforced"].contains(&id)
                || repository().join(format!("tests/cli/snapshots/{id}.snap")).exists(),
            "{id} has no snapshot"
        );
    }
}

#[test]
fn every_key_is_documented_with_its_flag_and_choices() {
    let keys = listed_after(&function("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nfunctionConfig: {apiVersion: v1, kind: ConfigMap, data: {x: y}}", "").exits(2).stderr, "the keys are ");
    let (reference, help) = (doc("docs/configuration.md"), function("", "--help").ok().stdout);
    let table = reference.split("## Keys").nth(1).unwrap().split("\n## ").next().unwrap();
    let rows: Vec<Vec<_>> = table
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').map(|cell| cell.trim().replace('`', "")).collect())
        .collect();
    assert_eq!(rows.iter().map(|row| row[1].clone()).collect::<Vec<_>>(), keys);
    for row in rows {
        let usage = help
            .lines()
            .find(|line| line.trim_start().split([' ', '[']).next() == Some(&row[2]))
            .unwrap_or_else(|| panic!("no flag {}", row[2]));
        if let Some(choices) = usage.split(['<', '>']).nth(1).filter(|values| values.contains('|'))
        {
            assert_eq!(row[3], choices.replace('|', ", "));
        }
    }
}

#[test]
fn the_readmes_first_command_splits_the_example() {
    let readme = doc("README.md");
    let command = example::shell_blocks(&readme)[0]
        .lines()
        .next()
        .unwrap()
        .replace("cargo run --", "gatefold");
    let scratch = Scratch::new();
    scratch.copy_in(&repository().join("examples"), "examples");
    let said = scratch.shell(&command).ok().stdout;
    // A clone has a base, and this copy has none.
    let said = said.split_once('\n').filter(|(first, _)| first.starts_with("base: ")).unwrap().1;
    assert!(said.lines().count() > 2 && readme.contains(said), "the README should show:\n{said}");
}

#[test]
fn the_examples_that_need_only_gatefold_work() {
    ["argocd", "argocd-plugin", "autopilot", "config-sync", "flux", "kubectl", "pre-commit"]
        .into_iter()
        .for_each(example::run);
}
