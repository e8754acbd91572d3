//! `gatefold.toml`.

use crate::support::Scratch;
use crate::support::manifests::*;

const SETTINGS: &str = r#"applier = "argocd"
exclude = ["old/**"]

[[package]]
path = "clusters/prod"
applier = "flux"
fluxPath = "clusters/prod"

[[package]]
path = "clusters/dev"
"#;

fn monorepo() -> Scratch {
    Scratch::with(&[
        ("repo/.git/HEAD", ""),
        ("repo/gatefold.toml", SETTINGS),
        ("repo/clusters/prod/p.yaml", &policy()),
        ("repo/clusters/dev/p.yaml", &policy()),
        ("repo/old/p.yaml", "kind: ["),
    ])
}

#[test]
fn one_command_at_the_root_covers_each_listed_package_with_its_own_keys() {
    let scratch = monorepo();
    scratch.run("gatefold check repo").exits(1).says("clusters/prod").says("clusters/dev");
    scratch.run("gatefold render repo").ok().says("taking the 2 packages");
    assert!(scratch.read("repo/clusters/prod/flux.yaml").contains("./clusters/prod/pre"));
    assert!(scratch.read("repo/clusters/dev/p.yaml").contains("sync-wave"));
    scratch.run("gatefold check repo").ok().says("checked 4 objects");
    scratch.shell("cd repo/clusters/prod; gatefold check .").ok();
    scratch.run("gatefold plan repo").exits(2).says("name repo/clusters/prod or repo/clusters/dev");
}

#[test]
fn an_error_in_one_package_keeps_all_from_being_written() {
    let scratch = monorepo();
    scratch.replace("repo/clusters/prod/p.yaml", "name: labels", "name: tags");
    let before = scratch.files(".");
    scratch.run("gatefold render repo").exits(1).says("nothing was written");
    assert_eq!(scratch.files("."), before);
}

#[test]
fn it_ranks_below_every_other_source_and_the_function_does_not_read_it() {
    let scratch = monorepo();
    let is_for_argocd = |command: &str| scratch.shell(command).ok().stdout.contains("sync-wave");
    assert!(is_for_argocd("gatefold render repo/clusters/dev --diff"));
    assert!(!is_for_argocd("gatefold render repo/clusters/dev --diff --applier kpt"));
    assert!(!is_for_argocd("cd repo; gatefold < clusters/dev/p.yaml"));
    let step = "pipeline: {mutators: [{exec: gatefold, configMap: {applier: kpt}}]}\n";
    scratch.write("repo/clusters/dev/Kptfile", format!("{KPTFILE}{step}"));
    assert!(!is_for_argocd("gatefold render repo/clusters/dev --diff"));
}

#[test]
fn it_is_looked_for_no_further_than_the_repositorys_root() {
    let scratch = Scratch::with(&[("gatefold.toml", "x = 1"), ("repo/p/a.yaml", &config_map("a"))]);
    scratch.run("gatefold check repo/p").exits(2);
    scratch.write("repo/.git", "gitdir: elsewhere");
    scratch.run("gatefold check repo/p").ok();
}

#[test]
fn a_mistake_in_it_is_named_with_what_is_accepted() {
    let scratch = monorepo();
    for (settings, words) in [
        ("aplier = 'flux'", "webhookResources"),
        ("\n[[package]]\npath = 'clusters/dev'\nvalue = []", "values"),
        ("applier = 'helm'", "config-sync"),
        ("[[package]]\napplier = 'flux'", "path"),
        ("[[package]]\npath = '../elsewhere'", "at or below"),
        ("exclude = [", "line 1"),
    ] {
        scratch.write("repo/gatefold.toml", settings);
        scratch.run("gatefold check repo/clusters/dev").exits(2).says("gatefold.toml").says(words);
    }
    scratch.write("repo/gatefold.toml", "\u{feff}externalTemplates = '*'\r\nsplit = false\r\n");
    scratch.write("repo/c.yaml", constraint("Elsewhere", "c"));
    scratch.run("gatefold check repo/c.yaml").ok().says("0 warnings");
}
