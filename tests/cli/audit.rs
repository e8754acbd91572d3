//! `gatefold audit` and `test --live`, against a stand-in for an API server.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::mock::Mock;
use crate::support::policies::Version::Key;
use crate::support::policies::*;
use crate::support::{Run, Scratch, objects};

/// No Gatekeeper runs in the stand-in.
const AUDIT: &str = "gatefold audit --ignore not-enforced";

fn cluster(live: &[&str], forbidden: &'static [&str]) -> Scratch {
    Mock::holding(objects(&stream(live)), forbidden).scratch()
}

fn with(object: &str, line: &str) -> String {
    object.replacen("  name: ", &format!("  {line}\n  name: "), 1)
}

fn owned(object: &str, kind: &str, name: &str) -> String {
    with(object, &format!("ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: {name}}}]"))
}

fn scoped(action: &str, point: &str) -> String {
    format!(
        "  enforcementAction: scoped\n  scopedEnforcementActions: [{{action: {action}, enforcementPoints: [{{name: {point}.gatekeeper.sh}}]}}]\n"
    )
}

fn found(run: &Run) -> Vec<String> {
    let line = |it: &Value| {
        [&it["action"], &it["object"]["name"], &it["message"]]
            .map(|it| it.as_str().unwrap())
            .join(" ")
    };
    run.objects()[0]["violations"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn it_groups_by_constraint_namespace_and_owner_with_the_counts_first() {
    let everywhere = Key.policy().replace("namespaces: [shop], ", "");
    let soft =
        Key.constraint("owner").replace("key: team", "key: owner") + &scoped("warn", "audit");
    let scratch = cluster(
        &[
            &everywhere,
            &soft,
            &(Key.constraint("gate") + &scoped("deny", "validation")),
            &Key.constraint("idle").replace("[shop]", "[nowhere]"),
            &owned(&pod("web-2"), "ReplicaSet", "web-x"),
            &with(&pod("good"), "labels: {team: a}"),
            &pod("wiki").replace("shop", "blog"),
            &owned(&pod("db-0"), "StatefulSet", "db"),
            &owned(&pod("web-1"), "ReplicaSet", "web-x"),
            &owned(&deployment("web-x").replace("Deployment", "ReplicaSet"), "Deployment", "web"),
        ],
        &[],
    );
    let text = scratch.run(AUDIT).exits(1).says("judged 2 of 5 objects of the kind Pod");
    insta::assert_snapshot!("audit-text", text.stdout);
    let markdown = scratch.run(&format!("{AUDIT} --format markdown")).exits(1);
    markdown
        .says("## gatefold audit\n\n**audited 5")
        .says("    - `Deployment/shop/web` (2 objects)\n");
    let report = scratch.run(&format!("{AUDIT} --format json")).exits(1).objects().remove(0);
    assert_eq!(["judged", "denied", "warned"].map(|key| &report[key]), [5, 4, 1]);
    assert_eq!(report["violations"].as_array().unwrap().len(), 8);
    assert_eq!(report["violations"][1]["workload"]["name"], "web");
    assert_eq!([&report["unjudged"], &report["enforced"]], [&json!([]), &Value::Null]);
}

#[test]
fn it_names_every_violator_however_many() {
    let pods: Vec<_> = (0..45).map(|at| pod(&format!("p{at}"))).collect();
    let run = cluster(&[&Key.policy(), &pods.join("---\n")], &[]).run(AUDIT).exits(1);
    assert_eq!(run.stdout.matches("      Pod/shop/p").count(), 45);
}

#[test]
fn it_judges_as_an_audit_does_and_live_as_the_webhook_does() {
    let said = "msg := sprintf(\"%q %v\", [input.review.operation, count(object.get(o.metadata, \"labels\", {}))])";
    let config = config_that_excludes("blog")
        .replace("['*']", "[audit]")
        .replace("}]}", "}, {processes: [webhook], excludedNamespaces: [shop]}]}");
    let pods = [
        pod("web"),
        pod("wiki").replace("shop", "blog"),
        pod("own").replace("shop", "gatekeeper-system"),
    ];
    let policy = policy_with(&rego(said), "match: {kinds: [{kinds: [Pod]}]}");
    let expansion = expansion() + "  enforcementAction: dryrun\n";
    let live = [&policy, &config, &labeller(), &expansion, &pods.join("---\n"), &deployment("app")];
    let scratch = cluster(&live.map(String::as_str), &[]);
    assert_eq!(
        found(&scratch.run(&format!("{AUDIT} --format json")).exits(1)),
        [r#"deny own "" 0"#, r#"deny web "" 0"#, r#"dryrun app [Implied by pods] "" 1"#]
    );
    let run = scratch.pipe(pods.join("---\n"), "gatefold test --objects - --live --format json");
    assert_eq!(found(&run.exits(1)), [r#"deny wiki "CREATE" 1"#]);
}

#[test]
fn a_package_is_laid_over_the_cluster_and_only_its_constraints_are_audited() {
    let scratch = cluster(
        &[&Key.policy(), &shop(), &pod("bare"), &with(&pod("ours"), "labels: {owner: a}")],
        &[],
    );
    scratch.write(
        "p/owner.yaml",
        Key.constraint("owner").replace("key: team", "key: '${KEY:=owner}'"),
    );
    let run = scratch.run(&format!("{AUDIT} p --format json")).exits(1);
    assert_eq!(found(&run), ["deny bare no"]);
    assert_eq!(run.objects()[0]["notLive"][0]["name"], "owner");
    let both = scratch.pipe(pod("new"), "gatefold test p --objects - --live").exits(1);
    both.says("deny NeedLabel/team").says("deny NeedLabel/owner");

    scratch.write("p/config.yaml", config_that_excludes("shop"));
    scratch.run(&format!("{AUDIT} p")).ok().says("2 exempt");
    scratch.write("p/owner.yaml", Key.constraint("owner").replace("key: team", "key: 1"));
    scratch.run(&format!("{AUDIT} p")).exits(2).says("Not judged");
    scratch.run(&format!("{AUDIT} p/config.yaml")).exits(2).says("found no constraint");
}

#[test]
fn live_goes_by_the_namespaces_the_kinds_and_the_synced_data_of_the_cluster() {
    let taken = rego("other := data.inventory.namespace[_].v1.Pod[msg]; msg != o.metadata.name");
    let policy = policy_with(
        &taken,
        "match: {scope: Namespaced, namespaceSelector: {matchLabels: {tier: gold}}}",
    );
    let sync = object("syncset.gatekeeper.sh/v1alpha1", "SyncSet", "pods")
        + "spec: {gvks: [{group: '', version: v1, kind: Pod}]}\n";
    let default = object("v1", "Namespace", "default") + "  labels: {tier: gold}\n";
    let widget = object("example.com/v1", "Widget", "w");
    let manifests = stream(&[&config_map("notes"), &pod("web"), &widget]);
    let (command, live) =
        ("gatefold test --objects - --live", [&*policy, &default, &shop(), &pod("old"), &widget]);
    let scratch = cluster(&[&stream(&live), &sync], &[]);
    let run = scratch.pipe(&*manifests, &format!("{command} --format json")).exits(1);
    assert_eq!(found(&run), ["deny notes old", "deny notes web"]);
    scratch
        .pipe(&*manifests, &format!("{command} -n shop --explain"))
        .ok()
        .says("do not meet tier=gold");
    cluster(&live, &[]).pipe(&*manifests, command).ok();
    cluster(&live, &[]).run(AUDIT).ok().says("it looks up Pod, which is not synced");
    let blind = cluster(&[&stream(&live), &sync], &["pods"]);
    blind.pipe(&*manifests, command).exits(2).says("you may not list it");
    scratch.run("gatefold test --objects - --context x").exits(2).says("--live");
}

#[test]
fn what_could_not_be_looked_at_is_never_clean() {
    cluster(&[&Key.policy(), &pod("bare")], &["pods"])
        .run(AUDIT)
        .exits(2)
        .says("the kind Pod: you may not list it");
    cluster(&[&Key.policy(), &pod("bare")], &["needlabels"])
        .run(AUDIT)
        .exits(2)
        .says("you may not list it");
    cluster(&[&pod("bare")], &[]).run(AUDIT).exits(2).says("found no constraint");
    let calling =
        policy_with(&rego("msg := http.send({}).body"), "match: {kinds: [{kinds: [Pod]}]}");
    cluster(&[&calling, &pod("bare")], &[]).run(AUDIT).exits(2).says("http.send");
    let gone = Scratch::new();
    gone.write("../kubeconfig", "apiVersion: v1\nkind: Config\n");
    gone.run("gatefold audit --context absent").exits(2).says("absent");
    let unseen = cluster(&[&Key.policy(), &shop()], &[]).run("gatefold audit").exits(1);
    unseen.says("not-enforced: no Gatekeeper pod has reported on it");
}

#[test]
fn a_trial_that_was_left_behind_is_named_and_its_copies_judge() {
    let copy = with(
        &with(&Key.constraint("team-trial"), "labels: {gatefold/trial: abc}"),
        "annotations: {gatefold/trial-of: team, gatefold/heartbeat: '2020-01-01T00:00:00Z'}",
    );
    let paused = with(&Key.constraint("team"), "annotations: {gatefold/paused: deny}")
        + "  enforcementAction: dryrun\n";
    let run = cluster(&[&Key.template(), &copy, &paused, &pod("bare")], &[]).run(AUDIT).exits(1);
    let run = run.says("NeedLabel/team-trial: it is a trial copy of NeedLabel/team, left behind");
    run.says("NeedLabel/team: a trial has paused it").says("deny NeedLabel/team-trial: 1 object");
}

#[test]
fn no_format_shows_the_value_of_a_secret() {
    let quoting = policy_with(
        &rego("msg := base64.decode(o.data.pin)"),
        "match: {kinds: [{kinds: [Secret]}]}",
    );
    let secret = object("v1", "Secret", "login") + "  namespace: shop\ndata: {pin: cTd6}\n";
    let scratch = cluster(&[&quoting, &secret], &[]);
    for format in ["text", "json", "markdown"] {
        scratch
            .run(&format!("{AUDIT} --format {format}"))
            .exits(1)
            .says("withheld")
            .never_says("q7z");
    }
}
