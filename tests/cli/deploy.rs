//! `apply` and `wait` as far as they need no cluster. `tests/e2e` has the rest.

use crate::support::Scratch;
use crate::support::manifests::*;

fn package() -> Scratch {
    let suite = "kind: Suite\napiVersion: test.gatekeeper.sh/v1alpha1\ntests: [{cases: [{object: fixture.yaml}]}]\n";
    Scratch::with(&[
        ("p/policy.yaml", &policy()),
        (
            "p/rest.yaml",
            &stream(&[&annotated(&config_map("local"), LOCAL), &object("v1", "Namespace", "team")]),
        ),
        ("p/suite.yaml", suite),
        ("p/fixture.yaml", &config_map("fixture")),
    ])
}

#[test]
fn it_applies_nothing_after_an_error_or_in_a_dry_run() {
    let scratch = package();
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    insta::assert_snapshot!(
        scratch.run("gatefold apply p --dry-run --context 'my cluster'").ok().stdout
    );
    scratch.run("gatefold apply p --forbid-kinds Namespace").exits(1).says("nothing was applied");
    scratch.run("gatefold apply p --mode check").exits(2).says("use --dry-run");
    scratch.remove("p/resourcegroup.yaml");
    scratch.run("gatefold apply p --with kpt").exits(2).says("kpt live init");
    scratch.write("p/kustomization.yaml", "resources: [policy.yaml]\nnamePrefix: a-\n");
    scratch
        .run(&format!("env PATH=nowhere '{}' apply p --split=false", crate::support::GATEFOLD))
        .exits(2)
        .says("kustomize build | gatefold apply -");
}

#[test]
fn a_missing_kpt_is_named_before_the_cluster_is_asked_anything() {
    let (scratch, gatefold) = (package(), crate::support::GATEFOLD);
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    let cluster = "clusters: [{name: c, cluster: {server: 'http://127.0.0.1:1'}}]";
    scratch.write(
        "../kubeconfig",
        format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: c}}}}]\n{cluster}\n"
        ),
    );
    scratch.run(&format!("env PATH=nowhere '{gatefold}' apply p")).exits(1).says("cannot run kpt");
}

#[test]
fn a_cluster_that_is_not_configured_is_said_at_once() {
    let scratch = package();
    scratch.run("gatefold wait p").exits(1).says("no context is set");
    scratch.run("gatefold wait p --context typo").exits(1).says("typo");
    scratch.run("gatefold apply p --kubeconfig gone").exits(1).says("cannot read gone");
}

#[test]
fn the_dry_run_shows_what_each_flag_changes() {
    let scratch = package();
    let steps = |flags: &str| scratch.run(&format!("gatefold apply p --dry-run {flags}"));
    steps("").ok().says("under a temporary kind").never_says("prune");
    steps("--direct").ok().says("broken Rego reaches the live template").never_says("temporary");
    steps("--set a --prune").ok().says("prune the constraints").says("prune the rest");
    steps("--prune").exits(2).says("--set");
    scratch.write("p/resourcegroup.yaml", INVENTORY);
    steps("--set a").exits(2).says("kpt keeps its own inventory");
}

#[test]
fn kpt_is_not_given_a_set_that_would_prune_by_accident() {
    let refuses = |files: &[(&str, &str)], flags: &str, message: &str| {
        let scratch = package();
        scratch.write("p/resourcegroup.yaml", INVENTORY);
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch.run(&format!("gatefold apply p --dry-run {flags}")).exits(2).says(message);
    };
    refuses(&[], "--stage post --inventory shared", "kpt would prune the other stage");
    refuses(
        &[("p/typo.yaml", &config_map("a").replace("kind:", "Kind:"))],
        "--ignore object-type",
        "typo.yaml: line 1, column 1: this object lacks",
    );
    refuses(
        &[("p/n/Kptfile", KPTFILE), ("p/n/.krmignore", "a.yaml"), ("p/n/a.yaml", &config_map("a"))],
        "",
        "hidden by a nested .krmignore",
    );
    refuses(
        &[("p/kustomization.yaml", "resources: [policy.yaml, gone.yaml]")],
        "--with kubectl",
        "needs building (gone.yaml)",
    );
}

#[test]
fn a_live_function_config_stays_in_the_set_of_its_own_inventory() {
    let scratch = Scratch::with(&[("p/post/resourcegroup.yaml", INVENTORY)]);
    package_with_setters("p/team", "set").iter().for_each(|(path, text)| scratch.write(path, text));
    scratch.write("p/team/setters.yaml", config_map("setters"));
    scratch.run("gatefold apply p --dry-run --context x").ok().says("apply post (2 objects)");
}
