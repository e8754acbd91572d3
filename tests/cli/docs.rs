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
    let command = example::blocks(&readme, "sh")[0]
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

#[test]
fn each_promise_of_the_readme_names_tests_that_exist() {
    let section = |path, heading| {
        doc(path).split_once(heading).unwrap().1.split("\n## ").next().unwrap().to_owned()
    };
    let promises = section("README.md", "## What always holds").matches("\n- ").count();
    let table = section("docs/architecture.md", "## What holds each promise");
    let rows: Vec<_> = table.lines().filter(|line| line.contains(".rs: ")).collect();
    assert_eq!(rows.len(), promises);
    for name in rows.iter().flat_map(|row| row.split('`').skip(1).step_by(2)) {
        let Some((file, test)) = name.split_once(": ") else { continue };
        assert!(doc(&format!("tests/{file}")).contains(&format!("fn {test}(")), "{name}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let scratch = Scratch::new();
    ["docs", "examples"].iter().for_each(|it| scratch.copy_in(&repository().join(it), it));
    let pages = scratch.names(".").into_iter().filter(|name| name.ends_with(".md"));
    for page in pages.chain(["README.md", "CHANGELOG.md"].map(String::from)) {
        let (text, file) = (doc(&page), repository().join(&page));
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let has_anchor = |heading: &str| {
                let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words.replace(|it: char| it != '-' && !it.is_alphanumeric(), "") == anchor
            };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#'));
            assert!(
                target.exists() && (anchor.is_empty() || headings.any(has_anchor)),
                "{page}: {link}"
            );
        }
    }
}

#[test]
fn the_help_of_each_command_has_its_own_flags_before_those_of_the_configuration() {
    let help = function("", "--help").ok().stdout;
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let names = listed.lines().filter_map(|line| line.split_whitespace().next());
    let shared = |help: &str| {
        let section = help.split_once("\nConfiguration:\n").unwrap().1;
        let flags = section.lines().filter(|line| line.trim_start().starts_with('-'));
        Vec::from_iter(flags.map(|line| line.split_whitespace().next().unwrap().to_owned()))
    };
    let commands: Vec<_> = names.filter(|name| !["completions", "help"].contains(name)).collect();
    assert!(commands.len() > 10, "{commands:?}");
    for name in commands {
        assert_eq!(
            shared(&function("", &format!("{name} --help")).ok().stdout),
            shared(&help),
            "{name}"
        );
    }
}
