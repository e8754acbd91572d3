//! `update`, with the real kpt and git.

use crate::support::manifests::*;
use crate::support::{DEPENDS_ON, Scratch, annotation};

/// The package `into` follows the upstream `up`, which is at its first commit.
fn following(into: &str) -> Scratch {
    let scratch = Scratch::with(&[
        ("up/pkg/Kptfile", KPTFILE),
        ("up/pkg/policy.yaml", &stream(&[&template("Labels"), &constraint("Labels", "edited")])),
        ("up/pkg/removed.yaml", &constraint("Labels", "removed")),
        ("up/pkg/ours.yaml", &constraint("Labels", "ours")),
        ("up/pkg/README.md", "One."),
        (
            "../home/.gitconfig",
            "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        ),
    ]);
    scratch.shell(&format!("git init -q up; git -C up add .; git -C up commit -qm one; ln -s up up.git; mkdir p; kpt pkg get \"file://$PWD/up.git/pkg@main\" {into}")).ok();
    scratch
}

fn change_the_upstream(scratch: &Scratch) {
    scratch.replace("up/pkg/policy.yaml", "level: high", "level: upstream");
    scratch.remove("up/pkg/removed.yaml");
    scratch.write("up/pkg/added.yaml", constraint("Labels", "added"));
    scratch.write("up/pkg/README.md", "Two.");
    scratch.shell("git -C up add .; git -C up commit -qm two; git -C up tag v2").ok();
}

#[track_caller]
fn assert_all_arrived(scratch: &Scratch, post: &str) {
    let level = |file: &str| {
        scratch.object(&format!("{post}/{file}.yaml"))["spec"]["parameters"]["level"].clone()
    };
    assert_eq!(["policy", "added", "ours"].map(level), ["upstream", "high", "local"]);
    assert!(!scratch.names(".").iter().any(|name| name.ends_with("removed.yaml")));
}

#[test]
fn an_edit_an_addition_and_a_removal_arrive_and_a_local_edit_stays() {
    for (flags, after_a_plain_update) in
        [("", false), ("", true), ("--applier flux --flux-path p", false)]
    {
        let scratch = following("p/pkg");
        scratch.run(&format!("gatefold render p/pkg {flags}")).ok().says("follows an upstream");
        scratch.replace("p/pkg/post/ours.yaml", "level: high", "level: local");
        change_the_upstream(&scratch);
        if after_a_plain_update {
            scratch.run("kpt pkg update p/pkg").ok();
            scratch.run("gatefold check p/pkg").exits(1).says("changes were dropped");
        } else if !flags.is_empty() {
            scratch.replace("p/pkg/flux.yaml", "10m", "7m");
            scratch.run("gatefold update p/pkg").exits(2).says("the same flags");
        }
        scratch
            .run(&format!("gatefold update p/pkg {flags}"))
            .ok()
            .says("updated from")
            .never_says("warning");
        assert_all_arrived(&scratch, "p/pkg/post");
        assert_eq!(scratch.read("p/pkg/README.md"), "Two.");
        assert_eq!(
            annotation(&scratch.object("p/pkg/post/added.yaml"), DEPENDS_ON).is_some(),
            flags.is_empty()
        );
        assert!(flags.is_empty() || scratch.read("p/pkg/flux.yaml").contains("7m"));
        scratch.run(&format!("gatefold check p/pkg {flags}")).ok().says("0 warnings");
        scratch
            .run(&format!("gatefold update p/pkg {flags}"))
            .ok()
            .says("already at")
            .says("nothing to change");
        scratch.run("gatefold join p/pkg").ok();
    }
}

#[test]
fn under_flux_an_update_moves_nothing_that_is_waiting() {
    let (scratch, flags) = (following("p/pkg"), "--applier flux --flux-path p");
    scratch.write("p/pkg/shop.yaml", object("v1", "Namespace", "shop"));
    // With an inventory for each stage there is no third.
    scratch.run(&format!("gatefold render p/pkg {flags} --inventory per-stage")).ok();
    scratch.run(&format!("gatefold render p/pkg {flags}")).ok();
    change_the_upstream(&scratch);
    scratch.run(&format!("gatefold update p/pkg {flags}")).ok().says("warning[flux-move]");
    assert!(scratch.read("p/pkg/pre/shop.yaml").contains("prune: disabled"));
    scratch.replace("p/pkg/flux.yaml", "move: waiting", "move: synced");
    for command in ["render", "update", "check"] {
        scratch.run(&format!("gatefold {command} p/pkg {flags}")).ok();
        assert!(!scratch.read("p/pkg/governed/shop.yaml").contains("prune"));
    }
}

#[test]
fn a_nested_package_is_updated_inside_the_split_around_it() {
    let scratch = following("p/team");
    scratch.write("p/Kptfile", KPTFILE);
    scratch.run("gatefold render p").ok();
    scratch.replace("p/post/team/ours.yaml", "level: high", "level: local");
    change_the_upstream(&scratch);
    scratch.shell("cd p/team; gatefold update .@v2").ok();
    assert_all_arrived(&scratch, "p/post/team");
    assert_eq!(scratch.object("p/team/Kptfile")["upstream"]["git"]["ref"], "v2");
    scratch.run("gatefold check p").ok().says("0 warnings");
    scratch.run("gatefold update p").ok().says("already at");
}

#[test]
fn a_failure_leaves_the_package_as_it_was() {
    let scratch = following("p/pkg");
    scratch.run("gatefold render p/pkg").ok();
    let before = scratch.files("p");
    scratch.run("gatefold update p/pkg@no-such-ref").exits(1).says("kpt failed");
    scratch.replace("up/pkg/policy.yaml", "level: high", "level: 3");
    scratch.shell("git -C up commit -qam broken").ok();
    scratch.run("gatefold update p/pkg").exits(1).says("constraint-parameters").says("as it was");
    assert!(scratch.files("p") == before);
}

#[test]
fn a_removal_that_kpt_declines_is_named() {
    let scratch = following("p/pkg");
    scratch.run("gatefold render p/pkg").ok();
    scratch.replace("p/pkg/post/removed.yaml", "level: high", "level: local");
    change_the_upstream(&scratch);
    scratch
        .run("gatefold update p/pkg")
        .ok()
        .says("the upstream has removed this object")
        .says("removed.yaml");
}
