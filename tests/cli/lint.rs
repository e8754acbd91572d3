//! `lint`, and the other commands on layouts that are not gatefold's own. `tests/e2e` has the builds.

use crate::support::manifests::*;
use crate::support::{GATEFOLD, Scratch};

const NONE: [&str; 0] = [];

fn lint(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let run = scratch.run(&format!("gatefold lint --format json {arguments}"));
    let found = run.findings();
    run.exits(found.iter().any(|each| each.starts_with("error")).into());
    found
}

#[test]
fn a_sound_repository_has_no_finding_whatever_its_layout() {
    let scratch = Scratch::case("layouts");
    for case in [
        "unlisted-duplicates",
        "own-two-folders",
        "flux-variable",
        "config-sync-selectors",
        "depends-on-other-applier",
    ] {
        assert_eq!(lint(&scratch, case), NONE, "{case}");
    }
    scratch.run("gatefold check own-two-folders/pkg").exits(1).says("`gatefold lint`");
    scratch.run("gatefold check unlisted-duplicates/pkg").exits(1).says("`gatefold lint`");
    scratch.run("gatefold check cross-package").exits(1).never_says("`gatefold lint`");
}

#[test]
fn what_only_some_appliers_mind_is_judged_by_the_applier() {
    let scratch = Scratch::case("layouts");
    scratch.run("gatefold check config-sync-selectors/pkg").exits(1).says("duplicate-object");
    scratch
        .run("gatefold check config-sync-selectors/pkg --applier config-sync")
        .ok()
        .says("0 warnings");
    let edge = |command: &str| {
        scratch
            .run(&format!("gatefold {command} depends-on-other-applier/pkg --format json"))
            .findings()
    };
    assert_eq!(edge("check"), ["error invalid-dependency depends-on-other-applier/pkg/a.yaml:5"]);
    for command in ["check --applier argocd", "lint --applier argocd"] {
        assert_eq!(
            edge(command),
            ["warning invalid-dependency depends-on-other-applier/pkg/a.yaml:5"]
        );
    }
}

#[test]
fn an_edge_with_a_placeholder_is_judged_by_its_default_or_named() {
    for (target, entry, expected) in [
        ("b", "/ConfigMap/${NAME:=b}", None),
        ("b", "${EDGE:=/ConfigMap/b}", None),
        ("${NAME}", "/ConfigMap/${NAME}", None),
        ("b", "/ConfigMap/${NAME:=c}", Some("error invalid-dependency")),
        ("b", "${EDGE:=ConfigMap/b}", Some("error invalid-dependency")),
        ("b", "/ConfigMap/${NAME:=a}", Some("error dependency-cycle")),
        ("b", "/ConfigMap/${project-id}", Some("info unjudged")),
        ("b", "${EDGE}", Some("info unjudged")),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.yaml", depending(&config_map("a"), entry));
        scratch.write("b.yaml", config_map(target));
        let found = scratch.run("gatefold check . --format json").findings();
        let found: Vec<_> = found.iter().filter_map(|each| each.split(" a.yaml").next()).collect();
        assert_eq!(found, expected.as_slice(), "{entry}");
    }
}

#[test]
fn an_edge_with_a_default_is_dropped_where_it_crosses_the_stages() {
    let scratch = Scratch::new();
    scratch.write("policy.yaml", stream(&[&template("Labels"), &constraint("Labels", "owner")]));
    scratch.write("team.yaml", object("v1", "Namespace", "team"));
    scratch.write("a.yaml", depending(&config_map("a"), "/Namespace/${TEAM:=team}"));
    scratch.run("gatefold render . --inventory per-stage").ok();
    assert!(scratch.path("pre/team.yaml").exists());
    assert_eq!(scratch.read("post/a.yaml"), config_map("a"));
}

#[test]
fn a_constraint_is_held_to_the_nearest_template_of_its_kind() {
    let wants = |property: &str| {
        template_with_schema(
            "Labels",
            &format!("{{type: object, properties: {{{property}: {{type: string}}}}}}"),
        )
    };
    let scratch = Scratch::with(&[
        (".git/HEAD", ""),
        ("lib/t.yaml", &wants("other")),
        ("a/lib/t.yaml", &wants("level")),
        ("a/team/c.yaml", &constraint("Labels", "a")),
        ("b/team/c.yaml", &constraint("Labels", "b")),
    ]);
    for arguments in ["", "a b", "b/team/c.yaml"] {
        assert_eq!(
            lint(&scratch, arguments),
            ["error constraint-parameters b/team/c.yaml:7"],
            "{arguments}"
        );
    }
    assert_eq!(lint(&scratch, "a/team"), NONE);
}

#[test]
fn duplicates_count_only_within_what_deploys_together() {
    let scratch =
        Scratch::with(&[("a/p.yaml", &template("Labels")), ("b/p.yaml", &template("Labels"))]);
    assert_eq!(lint(&scratch, ""), NONE);
    scratch.write("kustomization.yaml", "resources: [a/p.yaml, b/p.yaml]\n");
    assert_eq!(lint(&scratch, ""), ["error duplicate-object b/p.yaml:4"]);
    scratch.remove("kustomization.yaml");
    scratch.write("Kptfile", KPTFILE);
    assert_eq!(lint(&scratch, ""), ["error duplicate-object b/p.yaml:4"]);
    for folder in ["a", "b"] {
        scratch.write(&format!("{folder}/p.yaml"), config_map("sample"));
    }
    assert_eq!(lint(&scratch, ""), ["warning duplicate-object b/p.yaml:4"]);
    scratch.write("resourcegroup.yaml", INVENTORY);
    assert_eq!(lint(&scratch, ""), ["error duplicate-object b/p.yaml:4"]);
}

#[test]
fn what_git_ignores_or_the_settings_exclude_is_only_counted() {
    let broken = template("Labels").replace("name: labels", "name: tags");
    let scratch = Scratch::with(&[
        ("own.yaml", &policy()),
        (".gitignore", "build/\n"),
        ("build/t.yaml", &broken),
        ("gatefold.toml", "exclude = ['third_party/**']\n"),
        ("third_party/t.yaml", &broken),
    ]);
    scratch.run("gatefold lint").ok().says("skipped 2 paths in .gitignore or exclude");
    assert_eq!(lint(&scratch, "third_party"), ["error template-name third_party/t.yaml:4"]);
}

#[test]
fn many_of_one_warning_fold_into_one_for_people_only() {
    let scratch = Scratch::new();
    scratch.write("t.yaml", template("Labels"));
    for team in 0..7 {
        let nowhere = constraint("Labels", "c") + "  match: {namespaces: ['']}\n";
        scratch.write(&format!("team-{team}/c.yaml"), nowhere);
    }
    insta::assert_snapshot!(scratch.run("gatefold lint").ok().stdout);
    assert_eq!(lint(&scratch, "").len(), 7);
}

#[test]
fn what_cannot_be_built_or_read_is_named_and_the_rest_is_checked() {
    let scratch = Scratch::case("layouts/chart-stops-repo/pkg");
    scratch.write("overlay/kustomization.yaml", "resources: [../policy.yaml]\nnamePrefix: a-\n");
    scratch
        .write("remote/kustomization.yaml", "resources: ['https://127.0.0.1:1/gatekeeper.yaml']\n");
    scratch.write("chart/values.yaml", "group: constraints.gatekeeper.sh\n");
    scratch.write("broken.yaml", policy() + "  - [\n");
    let run = scratch.run(&format!("env PATH=nowhere '{GATEFOLD}' lint")).exits(1);
    run.says("helm is not on the PATH")
        .says("neither kustomize nor kubectl")
        .says("nothing is fetched")
        .says("error[unreadable-file]")
        .says("linted 2 objects: 1 error, 3 warnings");
}

#[test]
fn checking_nothing_is_said() {
    let scratch = Scratch::case("layouts/overlay-false-pass/repo");
    scratch.write("empty/README.md", "");
    for command in ["lint", "check"] {
        scratch.run(&format!("gatefold {command} empty")).ok().says("nothing-checked");
    }
    scratch
        .run(&format!("env PATH=nowhere '{GATEFOLD}' check prod"))
        .exits(1)
        .says("error[not-built]");
}

#[test]
fn render_leaves_charts_and_rendered_packages_as_they_are() {
    let scratch = Scratch::case("layouts");
    scratch.copy_in(&scratch.path("helm-chart-gutted/chart"), "monorepo-hook/repo/chart");
    scratch.shell("cd monorepo-hook/repo; gatefold render a; gatefold render b").ok();
    let before = scratch.files(".");
    for inside in ["", "/templates", "/templates/template.yaml"] {
        scratch
            .run(&format!("gatefold render helm-chart-gutted/chart{inside}"))
            .exits(2)
            .says("never changes a Helm chart");
    }
    scratch.run("gatefold render monorepo-hook/repo").ok().says("nothing to change");
    assert_eq!(scratch.files("."), before);
    let chart = scratch.files("chart-stops-repo/pkg/chart");
    scratch.run("gatefold render chart-stops-repo/pkg").ok().says("this Helm chart is passed over");
    assert_eq!(scratch.files("chart-stops-repo/pkg/chart"), chart);
    scratch.run("gatefold check chart-stops-repo/pkg").ok().says("checked 2 objects");
    scratch
        .run("gatefold apply helm-chart-gutted/chart")
        .exits(2)
        .says("--with helm --release NAME");
}

#[test]
fn a_hook_in_piped_helm_output_is_never_sent() {
    let hook = annotated(&object("batch/v1", "Job", "cleanup"), "helm.sh/hook: pre-delete");
    Scratch::new()
        .pipe(stream(&[&policy(), &hook]), "gatefold apply - --dry-run")
        .ok()
        .says("it is a Helm hook")
        .never_says("apply the rest");
}

#[test]
fn what_lies_beside_the_stages_is_out_of_kubectls_reach() {
    let suite = "apiVersion: test.gatekeeper.sh/v1alpha1\nkind: Suite\nmetadata: {name: s}\n";
    let scratch = Scratch::with(&[("p/policy.yaml", &policy()), ("p/suite.yaml", suite)]);
    scratch.run("gatefold render p --applier kubectl").ok();
    scratch.run("gatefold lint --applier kubectl").ok().never_says("stray-config");
    scratch.write("p/pre/suite.yaml", suite);
    scratch.run("gatefold lint --applier kubectl").ok().says("stray-config");
}
