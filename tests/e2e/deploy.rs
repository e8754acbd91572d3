//! First the failures, then the cures: real kubectl, kpt and API server, and Gatekeeper or its stand-in.

use std::time::{Duration, Instant};

use crate::support::cluster::Cluster;
use crate::support::manifests::*;

fn write_package(cluster: &Cluster) {
    cluster.write("Kptfile", KPTFILE);
    cluster.write("labels.yaml", policy());
    cluster.write("local.yaml", annotated(&config_map("local"), LOCAL));
}

fn add_limits(cluster: &Cluster) {
    cluster.write("limits.yaml", stream(&[&template("Limits"), &constraint("Limits", "memory")]));
}

/// Fresh, repeated, and with a template added and changed.
fn deploy_through_changes(cluster: &Cluster, template_file: &str, deploy: impl Fn()) {
    deploy();
    assert_eq!(cluster.constraints(), ["owner"]);
    deploy();
    add_limits(cluster);
    cluster.replace(template_file, "{ false }", "{ 1 == 2 }");
    deploy();
    assert_eq!(cluster.constraints(), ["memory", "owner"]);
    assert_eq!(cluster.get("constrainttemplate labels")[0]["metadata"]["generation"], 2);
    assert!(!cluster.live("configmaps").contains(&"local".to_owned()));
}

fn assert_removed_and_destroyed(cluster: &Cluster, destroy: &[&str]) {
    assert_eq!(cluster.live("constrainttemplates"), ["labels"]);
    cluster.until("the removed constraint is gone", || cluster.constraints() == ["owner"]);
    for folder in destroy {
        cluster.run(&format!("kpt live destroy {folder}")).ok();
    }
    assert!(cluster.live("constrainttemplates").is_empty() && cluster.constraints().is_empty());
}

#[test]
fn neither_depends_on_nor_a_split_is_enough() {
    let cluster = Cluster::with_stand_in("--delay 30");
    write_package(&cluster);
    cluster.run("kpt live init").ok();
    cluster.run("kpt live apply").exits(1).says("resource types could not be found");
    cluster.run("gatefold render . --split=false").ok().says("depends-on");
    cluster.run("kpt live apply").exits(1).says("resource types could not be found");
    cluster.run("gatefold render .").ok();
    cluster.run("kubectl apply --server-side -R -f pre").ok();
    cluster.run("kubectl apply --server-side -R -f post").exits(1).says("no matches for kind");
    assert!(cluster.constraints().is_empty());
}

#[test]
fn apply_with_kubectl() {
    let cluster = Cluster::with_stand_in("--lag 3");
    write_package(&cluster);
    let before = cluster.files(".");
    // A pod that has not reported yet denies the constraint, which is worth a retry.
    cluster
        .run("gatefold apply .")
        .ok()
        .says("context: test")
        .says("has not ingested a template yet")
        .says("1 of 1 constraints enforced");
    assert!(cluster.files(".") == before);
    deploy_through_changes(&cluster, "labels.yaml", || drop(cluster.run("gatefold apply .").ok()));
}

#[test]
fn apply_with_one_kpt_inventory() {
    let cluster = Cluster::with_stand_in("--lag 1.5");
    write_package(&cluster);
    cluster.run("kpt live init").ok();
    let deploy = || drop(cluster.run("gatefold apply .").ok().says("kpt live apply"));
    deploy_through_changes(&cluster, "labels.yaml", deploy);
    cluster.remove("limits.yaml");
    deploy();
    assert_removed_and_destroyed(&cluster, &["."]);
}

#[test]
fn kpt_alone_passes_over_a_json_file_and_apply_sends_it() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("Kptfile", KPTFILE);
    cluster.write("a.yaml", config_map("in-yaml"));
    cluster.write("b.json", crate::support::objects(&config_map("in-json"))[0].to_string());
    let is_live = || cluster.live("configmaps").contains(&"in-json".to_owned());
    cluster.shell("kpt live init; kpt live apply").ok().says("in-yaml");
    assert!(!is_live());
    cluster.run("gatefold apply .").ok();
    assert!(is_live());
}

#[test]
fn apply_with_an_inventory_per_stage() {
    let cluster = Cluster::with_gatekeeper();
    write_package(&cluster);
    cluster
        .shell("gatefold render . --inventory per-stage; kpt live init pre; kpt live init post")
        .ok();
    let deploy = || {
        drop(
            cluster
                .shell("gatefold render .; gatefold apply .")
                .ok()
                .never_says("kubectl apply --server-side -f"),
        )
    };
    deploy_through_changes(&cluster, "pre/labels.yaml", deploy);
    cluster.shell("rm pre/limits.yaml post/limits.yaml").ok();
    deploy();
    assert_removed_and_destroyed(&cluster, &["post", "pre"]);
}

#[test]
fn a_package_that_is_live_under_kpt_adopts_gatefold_with_nothing_pruned() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write(
        "Kptfile",
        format!(
            "{KPTFILE}pipeline:\n  mutators:\n    - {{exec: cat, configPath: unmarked.yaml}}\n"
        ),
    );
    cluster.write("unmarked.yaml", config_map("unmarked"));
    cluster.write("labels.yaml", template("Labels"));
    cluster.shell("kpt live init; kpt live apply; gatefold wait .").ok();
    cluster.write("owner.yaml", constraint("Labels", "owner"));
    cluster.until("the second apply works", || cluster.run("kpt live apply").code == 0);
    let uids = || {
        cluster
            .get("constrainttemplate/labels labels/owner configmap/unmarked")
            .iter()
            .map(|object| object["metadata"]["uid"].clone())
            .collect::<Vec<_>>()
    };
    let before = uids();
    cluster.replace("labels.yaml", "{ false }", "{ 1 == 2 }");
    cluster.shell("gatefold render .; gatefold apply .").ok().never_says("prune");
    assert_eq!(uids(), before);
    // The same by hand.
    cluster.shell("kubectl apply --server-side -R -f pre; gatefold wait .; kpt live apply . --inventory-policy adopt").ok();
    assert_eq!(uids(), before);
}

/// This way does not wait, so it works only if Gatekeeper wins a race, which the stand-in is set
/// to do. It still denies a constraint that arrives before its template.
#[test]
fn stand_in_crds_let_one_plain_kpt_live_apply_work() {
    let cluster = Cluster::with_stand_in("--delay 0 --spacing 0 --lag 0");
    write_package(&cluster);
    cluster.run("kpt live init").ok();
    let deploy = || drop(cluster.shell("gatefold render . --emit-crds; kpt live apply").ok());
    deploy_through_changes(&cluster, "labels.yaml", deploy);
    cluster.remove("limits.yaml");
    deploy();
    assert_eq!(cluster.names("stand-in-crds"), ["labels.yaml"]);
    assert_removed_and_destroyed(&cluster, &["."]);
}

#[test]
fn apply_installs_gatekeeper_too_and_finishes_after_an_interruption() {
    let mut cluster = Cluster::empty();
    write_package(&cluster);
    let in_namespace = config_map("settings") + "  namespace: team\n";
    cluster.write(
        "install.yaml",
        stream(&[&in_namespace, &cluster.install_manifests(), &object("v1", "Namespace", "team")]),
    );
    cluster
        .run("gatefold wait . --timeout 1s")
        .exits(1)
        .says("labels: the cluster does not serve ConstraintTemplates");
    cluster
        .run("gatefold apply . --context gone --timeout 1s")
        .exits(1)
        .says("context: gone")
        .says("cannot reach the cluster");
    cluster
        .run("gatefold apply . --context nobody")
        .exits(1)
        .says("the cluster denied the request");
    cluster
        .run("gatefold apply . --timeout 8s")
        .exits(1)
        .says("labels: timed out: a webhook is not answering yet");
    cluster.start_stand_in("");
    cluster.run("gatefold apply .").ok();
    assert_eq!(cluster.constraints(), ["owner"]);
    assert_eq!(cluster.live("configmaps --namespace team"), ["settings"]);
}

#[test]
fn wait_follows_an_update_and_fails_at_once_on_broken_rego() {
    let cluster = Cluster::with_stand_in("--delay 3");
    write_package(&cluster);
    cluster.shell("gatefold render . --applier kubectl; gatefold apply .").ok();
    let update = |old: &str, new: &str| {
        cluster.replace("pre/labels.yaml", old, new);
        cluster.run("kubectl apply --server-side -R -f pre").ok();
        cluster.run("gatefold wait .")
    };
    update("{ false }", "{ 1 == 2 }").ok().says("0 of 1 templates ready");
    let pods =
        cluster.get("constrainttemplate labels")[0]["status"]["byPod"].as_array().unwrap().clone();
    assert!(pods.len() == 3 && pods.iter().all(|pod| pod["observedGeneration"] == 2), "{pods:?}");
    cluster.run("kubectl apply --server-side -R -f post").ok();

    let start = Instant::now();
    update("{ 1 == 2 }", "{ 1 == 2").exits(1).says("labels: ingest_error: rego_parse_error");
    assert!(start.elapsed() < Duration::from_secs(30));
    update("{ 1 == 2", "{ false }").ok();
}

#[test]
fn the_printed_commands_work_as_printed() {
    let cluster = Cluster::with_gatekeeper();
    let pinned = annotated(&constraint("Labels", "pinned"), "gatefold/ignore: split");
    cluster.write("a,b/policy.yaml", policy());
    cluster.write("a,b/pinned.yaml", pinned);
    let said = cluster.run("gatefold render a,b --applier kubectl").ok().stdout;
    let by_hand = said.trim_end().rsplit('`').nth(1).unwrap();
    cluster.shell(by_hand).ok();
    assert_eq!(cluster.constraints(), ["owner", "pinned"]);

    let patch = "patches: [{target: {kind: Limits}, patch: '- {op: add, path: /spec/enforcementAction, value: warn}'}]";
    cluster.write("p/kustomization.yaml", format!("resources: [policy.yaml]\n{patch}\n"));
    cluster.write("p/policy.yaml", policy().replace("abels", "imits"));
    let said = cluster.run("gatefold render p --split=false").ok().stdout;
    cluster.shell(said.trim_end().rsplit('`').nth(1).unwrap()).ok().says("deployed");
    assert_eq!(
        cluster.get("limits.constraints.gatekeeper.sh")[0]["spec"]["enforcementAction"],
        "warn"
    );
}
