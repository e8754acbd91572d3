//! `apply` and `diff` go by the version that Gatekeeper's pods show. Only their image's tag is that version's.

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::*;

#[test]
fn the_clusters_version_decides() {
    let cluster = Cluster::with_stand_in("");
    cluster.register_pods(&[("gatekeeper-0", &["generate"])]);
    cluster.apply(&stream(&[&shop(), &pod("web").replace("shop", "kube-system")])).ok();
    let run_as = |tag: &str| {
        let image = format!("manager=example.com/gatekeeper:{tag}");
        cluster
            .run(&format!("kubectl -n gatekeeper-system set image pod/gatekeeper-0 {image}"))
            .ok();
    };
    // The test cluster's webhook skips kube-system.
    cluster.write(
        "cel/policy.yaml",
        cel_policy("Team", true).replace("[shop]", "[shop, kube-system]"),
    );
    cluster.write(
        "mutator/a.yaml",
        assign("a", "spec.a").replace("[Pod]", "[Pod], operations: [UPDATE]"),
    );

    cluster.run("gatefold diff cel").exits(1).says("0 newly denied").says("set gatekeeperVersion");
    cluster
        .run("gatefold diff mutator")
        .exits(1)
        .says("set gatekeeperVersion")
        .never_says("would stop");

    run_as("v3.21.1");
    cluster
        .run("gatefold diff cel")
        .exits(1)
        .says("1 newly denied")
        .never_says("gatekeeperVersion");
    cluster
        .run("gatefold apply mutator")
        .exits(1)
        .says("the cluster runs 3.21.1")
        .never_says("gatekeeperVersion");
    assert_eq!(cluster.live("assign"), [""; 0]);
    let told = cluster.run("gatefold diff cel --gatekeeper-version 3.23").exits(1);
    told.says("0 newly denied").says("but the cluster runs 3.21.1");

    run_as("v3.23.0");
    cluster
        .run("gatefold diff cel")
        .exits(1)
        .says("0 newly denied")
        .never_says("gatekeeperVersion");
    cluster.run("gatefold diff mutator").exits(1).never_says("only from Gatekeeper");
}
