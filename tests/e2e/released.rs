//! What a released version left in a cluster is taken over whole.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::shop;
use crate::support::repository;

/// With the objects of a fixture live, each with the owners that its fields had.
fn cluster_with(fixture: &str) -> Cluster {
    let cluster = Cluster::with_gatekeeper();
    let lines =
        std::fs::read_to_string(repository().join(format!("tests/released/v2/{fixture}.jsonl")))
            .unwrap();
    for line in lines.lines() {
        cluster
            .until("the object is taken", || cluster.pipe(line, "kubectl create -f -").code == 0);
        let owners = &serde_json::from_str::<Value>(line).unwrap()["metadata"]["managedFields"];
        let patch = json!({"metadata": {"managedFields": owners}});
        cluster.pipe(line, &format!("kubectl patch -f - --type merge -p '{patch}'")).ok();
    }
    cluster.write("p/shop.yaml", shop());
    cluster.until("the policy is in force", || cluster.denies_the_bad_pod());
    cluster
}

#[test]
fn a_released_set_is_still_the_packages_own() {
    let cluster = cluster_with("set");
    cluster.deploy(&Key.policy(), "--set p").ok().says("ConfigMap/shop/notes has left the package");
    cluster.deploy(&Key.policy(), "--set p --prune").ok().says("pruned ConfigMap/shop/notes");
    assert_eq!(cluster.constraints(), ["team"]);
}

#[test]
fn a_trial_that_a_released_version_left_is_finished_or_reverted_with_no_gap() {
    for (fixture, version) in
        [("killed-after-the-pause", Renamed), ("killed-after-the-template", Key)]
    {
        let cluster = cluster_with(fixture);
        assert_eq!(cluster.constraint("team")["spec"]["enforcementAction"], "dryrun");
        cluster
            .probed(|| drop(cluster.deploy(&version.policy(), "--set p --prune").ok()))
            .were_all_right();
        cluster.assert_tidy();
        assert_eq!(cluster.constraints(), ["team"]);
    }
}
