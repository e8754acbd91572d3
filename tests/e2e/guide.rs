//! Follows `docs/guide.md` word for word, from an empty folder and a new cluster.
//!
//! A `yaml` or `toml` block is the file that its paragraph names last, and a `diff` is an edit of
//! that file. Each line of an `sh` block must exit with 0, or as its comment says. Each line of a
//! `text` block must be among what the commands before it printed, with `...` for any text.

use std::{env, fs};

use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;
use crate::support::repository;

const LIBRARY: &str = "https://github.com/open-policy-agent/gatekeeper-library";

/// Has git take the library from `GATEKEEPER_LIBRARY`, or else from a stand-in with its layout.
fn set_up(cluster: &Cluster) {
    let stand_in = cluster.path("../library");
    let library = env::var("GATEKEEPER_LIBRARY").unwrap_or_else(|_| stand_in.display().to_string());
    let user = "[user]\nname = test\nemail = test@example.com\n";
    let address = format!("[url \"file://{library}\"]\ninsteadOf = {LIBRARY}\n");
    cluster.write("../home/.gitconfig", format!("{user}{address}"));
    let policy = "../library/library/general/requiredlabels";
    cluster.copy_in(&repository().join("tests/stand_in/library"), policy);
    cluster.shell("cd ../library; git init -qb master; git add .; git commit -qm one").ok();
    if real_gatekeeper().is_none() {
        let rule = "{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}";
        let patch = format!("[{{op: add, path: /webhooks/0/rules/-, value: {rule}}}]");
        cluster
            .run(&format!(
                "kubectl patch validatingwebhookconfiguration validation --type json -p '{patch}'"
            ))
            .ok();
    }
    cluster.run("kubectl config rename-context test staging").ok();
}

fn is_shown(line: &str, printed: &str) -> bool {
    printed.lines().any(|mut rest| {
        let mut find = |part: &str| rest.split_once(part).map(|(_, after)| rest = after).is_some();
        line.split("...").all(&mut find)
    })
}

#[test]
fn every_command_of_the_guide_does_what_the_guide_says() {
    let cluster = Cluster::with_gatekeeper();
    set_up(&cluster);
    let guide = fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    let (parts, mut printed): (Vec<_>, _) = (guide.split("```").collect(), String::new());
    assert!(parts.len() > 40);
    for [prose, block] in parts.as_chunks().0 {
        let file = || prose.rsplit('`').nth(1).unwrap();
        match block.split_once('\n').unwrap() {
            ("yaml" | "toml", text) => cluster.write(file(), text),
            ("diff", edit) => {
                let without = |sign| -> String {
                    let kept = edit.split_inclusive('\n').filter(|line| !line.starts_with(sign));
                    kept.map(|line| &line[1..]).collect()
                };
                cluster.replace(file(), &without('+'), &without('-'));
            }
            ("sh", commands) => {
                printed.clear();
                for command in commands.lines() {
                    let run = cluster.shell(command);
                    println!("$ {command}\n{}{}", run.stderr, run.stdout);
                    printed += &run.exits(command.contains("# exits with 1").into()).all();
                }
            }
            ("text", shown) => {
                let missing: Vec<_> = shown.lines().filter(|it| !is_shown(it, &printed)).collect();
                assert!(missing.is_empty(), "not printed: {missing:#?}");
            }
            (language, _) => panic!("nothing runs a block of {language:?}"),
        }
    }
    assert_eq!(cluster.live("constrainttemplates"), [""; 0]);
}
