//! Bases in repositories that the real git has made, with the real kustomize and helm to build them.

use crate::support::flux::Flux;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::shop;
use crate::support::{GATEFOLD, Run, Scratch};

const GIT: &str = "export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
commit() { git add -A; git commit -q --allow-empty -m change; }";

fn git(scratch: &Scratch, script: &str) -> Run {
    scratch.shell(&format!("{GIT}\n{script}"))
}

/// `origin` has the policy on `trunk`, and the branch `pr` renames its parameter.
fn with_a_pull_request() -> Scratch {
    let scratch = Scratch::with(&[
        ("origin/gatefold.toml", "applier = \"argocd\"\n"),
        ("origin/p/policy.yaml", &Key.policy()),
        ("renamed.yaml", &Renamed.policy()),
    ]);
    git(&scratch, "cd origin; git init -q -b trunk; commit; git checkout -q -b pr; cp ../renamed.yaml p/policy.yaml; commit; commit; git checkout -q trunk").ok();
    scratch
}

#[test]
fn unasked_the_base_is_where_the_branch_left_the_default_one_or_else_head() {
    let scratch = with_a_pull_request();
    // What lands on the default branch later is no part of the change.
    scratch.write("origin/p/more.yaml", Key.constraint("more"));
    git(&scratch, "cd origin; commit; cd ..; git clone -q -b pr origin clone; git -C clone remote set-head origin trunk").ok();
    git(&scratch, "cd clone; git gc -q; git worktree add -q ../tree HEAD").ok();
    for folder in ["clone", "tree"] {
        for command in ["lint", "check p", "check p/policy.yaml", "render p"] {
            // With no git to run.
            let run = scratch.shell(&format!("cd {folder}; PATH=/nowhere {GATEFOLD} {command}"));
            run.exits(1).says("error[unsafe-change]").never_says("weaker");
        }
    }
    scratch.run("gatefold lint clone").says("base: the merge base with origin/trunk (");
    scratch.run("gatefold lint origin").ok().says("base: HEAD (");
    scratch.write("origin/p/more.yaml", "");
    scratch
        .run("gatefold lint origin")
        .ok()
        .says("NeedLabel/more enforces less")
        .says("origin/p/more.yaml");
    git(&scratch, "mkdir fresh; cp renamed.yaml fresh; cd fresh; git init -q; gatefold lint")
        .ok()
        .says("base: none");
}

#[test]
fn a_missing_base_comes_with_the_command_that_fetches_it() {
    let scratch = with_a_pull_request();
    let first = git(&scratch, "git -C origin rev-parse trunk").ok().stdout;
    for (at, base) in
        ["origin/trunk", "trunk", "HEAD~2", first.trim(), &first[..9]].into_iter().enumerate()
    {
        git(&scratch, &format!("git clone -q --depth 1 -b pr file://$PWD/origin c{at}")).ok();
        let diff = format!("cd c{at}; gatefold diff . --base {base}");
        let said = scratch.shell(&diff).exits(2).stderr;
        git(&scratch, &format!("cd c{at}; {}", said.split('`').nth(1).unwrap())).ok();
        scratch.shell(&diff).exits(1).says("update NeedLabel/team").says("Unsafe in one sync");
    }
    git(
        &scratch,
        "git -C origin branch main trunk; git clone -q --depth 1 -b pr file://$PWD/origin shallow",
    )
    .ok();
    let said = scratch.run("gatefold lint shallow").ok().says("base: HEAD").stderr;
    git(&scratch, &format!("cd shallow; {}; gatefold lint", said.split('`').nth(1).unwrap()))
        .exits(1);
}

#[test]
fn overlays_and_charts_are_built_with_the_bases_values_and_settings_of_each_revision() {
    let constraint = Key.constraint("team") + "  enforcementAction: {{ .Values.action }}\n";
    let scratch = Scratch::with(&[
        ("base/kustomization.yaml", "resources: [policy.yaml]\n"),
        ("base/policy.yaml", &Key.policy()),
        (
            "envs/prod/kustomization.yaml",
            "resources: [../../base]\nconfigMapGenerator: [{name: notes, files: [a=notes.txt]}]\n",
        ),
        ("envs/prod/notes.txt", "notes\n"),
        ("chart/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n"),
        ("chart/templates/c.yaml", &constraint.replace("name: team", "name: charted")),
        ("hard.yaml", "action: deny\n"),
        ("soft.yaml", "action: warn\n"),
        ("gatefold.toml", "[[package]]\npath = \"chart\"\nvalues = [\"hard.yaml\"]\n"),
        ("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n"),
        ("app/templates/a.yaml", "{{ fail \"it is not to be built\" }}"),
    ]);
    git(&scratch, "git init -q; commit; gatefold diff . --base HEAD").ok().says("no changes\n");
    scratch.replace("base/policy.yaml", "[shop]", "[till]");
    scratch.replace("gatefold.toml", "hard", "soft");
    scratch.remove("hard.yaml");
    let narrowed = "NeedLabel/team: it no longer selects in the namespace shop";
    let lowered = "NeedLabel/charted: its action goes from deny to warn";
    scratch.run("gatefold diff envs/prod --base HEAD").exits(1).says(narrowed).never_says(lowered);
    scratch.run("gatefold diff chart --base HEAD").exits(1).says(lowered);
    scratch
        .run("gatefold diff . --base HEAD")
        .exits(1)
        .says(narrowed)
        .says(lowered)
        .says("0 to create, 2 to update, 0 to prune");
    assert!(
        scratch
            .run("gatefold check envs/prod --format json")
            .findings()
            .iter()
            .any(|it| it.starts_with("warning weaker-enforcement base/policy.yaml:"))
    );

    scratch.write("app/values.yaml", "a: b\n");
    scratch.run("gatefold diff . --base HEAD").exits(1).says("Not judged\n  app: ");
    scratch.run("gatefold diff app --base HEAD").exits(2).says("it is not to be built");
    git(&scratch, "git rm -rqf envs; gatefold diff envs/prod --base HEAD")
        .exits(1)
        .says("NeedLabel/team: it is removed");
}

#[test]
fn links_and_submodules_are_read_as_the_commit_had_them() {
    let scratch = Scratch::with(&[
        ("library/kustomization.yaml", "resources: [policy.yaml]\n"),
        ("library/policy.yaml", &Key.policy()),
        ("repo/prod/kustomization.yaml", "resources: [../current]\n"),
    ]);
    git(
        &scratch,
        "cd library; git init -q; commit; cd ../repo; git init -q; ln -s vendor current
        git -c protocol.file.allow=always submodule -q add ../library vendor; commit",
    )
    .ok();
    scratch.run("gatefold diff repo/prod --base HEAD").ok();
    scratch.replace("repo/vendor/policy.yaml", "[shop]", "[till]");
    git(&scratch, "cd repo/vendor; commit; cd ..; commit; gatefold diff prod --base HEAD^")
        .exits(1)
        .says("no longer selects");
}

#[test]
fn a_pipeline_that_renders_into_an_empty_folder_gets_its_third_stage_with_nothing_pruned() {
    let sealed = object("v1", "Secret", "sealed") + "sops: {mac: x}\n";
    let all = stream(&[&Key.policy(), &shop(), &config_map("notes"), &sealed]);
    let ways = [("source", true), ("source --base none", false), ("- < source/all.yaml", false)];
    for (source, is_committed) in ways {
        let (scratch, mut flux) = (Scratch::with(&[("source/all.yaml", &all)]), Flux::default());
        git(&scratch, "git init -q; commit").ok();
        let mut deploy = |flags: &str| {
            let render = format!("gatefold render {source} -o out --applier flux --flux-path p");
            let commit = if is_committed { "commit" } else { "" };
            let run = git(&scratch, &format!("rm -rf out; {render} {flags}; {commit}"));
            flux.sync(&scratch, "out");
            assert_eq!(flux.pruned, [""; 0], "{source} {flags}");
            (run.ok().all(), flux.owned_by("governed").join(" "))
        };
        // With an inventory for each stage there is no third, as in released output.
        deploy("--inventory per-stage");
        let (said, governed) = deploy("");
        assert!(said.contains("set `fluxMove: synced`") && governed.is_empty(), "{said}");
        assert_eq!(deploy("--flux-move synced").1, "ConfigMap/notes Namespace/shop");
        deploy("");
    }
}

#[test]
fn a_broken_base_does_not_stop_the_commit_that_mends_it_and_leaves_no_files() {
    let mut scratch = Scratch::with(&[
        ("r/gatefold.toml", "aplier = 1\n"),
        ("r/p.yaml", &policy()),
        ("tmp/keep", ""),
    ]);
    scratch.env.insert("TMPDIR", scratch.path("tmp").into());
    git(&scratch, "cd r; git init -q; commit").ok();
    scratch.write("r/gatefold.toml", "");
    scratch
        .run("gatefold lint r")
        .ok()
        .says("cannot compare with HEAD")
        .says("base: none")
        .never_says("/tmp");
    scratch.run("gatefold lint r --base HEAD").exits(2);
    git(&scratch, "cd r; mkdir HEAD; gatefold lint --base HEAD")
        .exits(2)
        .says("both a folder and a revision");
    assert_eq!(scratch.names("tmp"), ["keep"]);
}
