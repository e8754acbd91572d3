//! One repository for two real API servers.

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::*;

#[test]
fn each_package_is_compared_with_its_own_cluster_deployed_in_order_and_audited() {
    let (staging, prod) = (Cluster::with_gatekeeper(), Cluster::with_gatekeeper());
    let (port, authority) = (prod.port, prod.path("../certs/apiserver.crt"));
    staging
        .shell(&format!(
            "kubectl config rename-context test staging
             kubectl config set-cluster prod --server https://127.0.0.1:{port} --certificate-authority '{}'
             kubectl config set-context prod --cluster prod --user admin",
            authority.display()
        ))
        .ok();
    let listing = |name| format!("[[package]]\npath = 'clusters/{name}'\ncontext = '{name}'\n");
    staging.write("gatefold.toml", listing("staging") + &listing("prod"));
    let write = |name: &str, text: String| staging.write(&format!("clusters/{name}/p.yaml"), text);
    write("staging", stream(&[&Key.policy(), &Key.constraint("early")]));
    write("prod", Key.policy());
    staging.apply(&shop()).ok();
    prod.apply(&stream(&[&shop(), &pod("bare")])).ok();

    let report = staging.run("gatefold diff . --format json").exits(1).objects().remove(0);
    let count = |at: usize, key: &str| report["clusters"][at][key].as_array().unwrap().len();
    assert_eq!([count(0, "changes"), count(1, "changes")], [3, 2]);
    assert_eq!([count(0, "newlyDenied"), count(1, "newlyDenied")], [0, 1]);
    staging.run("gatefold apply clusters/prod --context staging").exits(2);
    staging.run("gatefold wait . --timeout 2s").exits(1).says("failed: timed out");

    let apply = "gatefold apply . --set policies --prune";
    staging.run(apply).ok().says("prod     clusters/prod     deployed\n");
    assert_eq!([staging.constraints(), prod.constraints()], [&["early", "team"][..], &["team"]]);
    [&staging, &prod].iter().for_each(|it| drop(it.dry_run(&pod("new")).exits(1)));
    staging.run("gatefold wait .").ok();
    staging.run("gatefold diff . --set policies --prune").ok();
    for command in ["gatefold audit --format json", "gatefold audit . --format json"] {
        let report = staging.run(command).exits(1).objects().remove(0);
        let [first, second] = [0, 1].map(|at| &report["clusters"][at]);
        assert_eq!([&first["denied"], &second["denied"]], [0, 1]);
        assert_eq!([&first["enforced"], &second["enforced"]], [true, true]);
    }

    // Someone has set a field by hand in the first cluster, so the second is left alone.
    let by_hand =
        r#"kubectl patch needlabel team --type merge -p '{"spec":{"enforcementAction":"dryrun"}}'"#;
    staging.run(by_hand).ok();
    ["staging", "prod"].iter().for_each(|name| write(name, Renamed.policy()));
    let run = staging.run(apply).exits(1);
    run.says("clusters/staging  failed: found 1 problem, and nothing was applied\n")
        .says("not started");
    assert_eq!(prod.get("needlabel team")[0]["spec"]["parameters"]["key"], "team");
}

#[test]
fn one_cluster_at_two_addresses_is_not_given_two_packages_under_one_record() {
    let mut cluster = Cluster::empty();
    cluster.start_relay("");
    let listing = |name| format!("[[package]]\npath = '{name}'\ncontext = '{name}'\n");
    cluster.write("gatefold.toml", listing("test") + &listing("relay"));
    for name in ["test", "relay"] {
        // With an object in common, either would pass for the set's own package.
        let objects = stream(&[&config_map(name), &config_map("common")]);
        cluster.write(&format!("{name}/templates/notes.yaml"), objects);
    }
    let is_refused = |flags: &str| {
        let run = cluster.run(&format!("gatefold apply . {flags}")).exits(1);
        run.says("by the context test, so relay is the same cluster");
        let live = cluster.live("configmaps");
        assert!(live.contains(&"test".into()) && !live.contains(&"relay".into()), "{live:?}");
    };
    is_refused("--set s --prune");
    cluster.run("kubectl delete configmaps --all").ok();
    for name in ["test", "relay"] {
        cluster.write(&format!("{name}/Chart.yaml"), "apiVersion: v2\nname: c\nversion: 1.0.0\n");
    }
    is_refused("--with helm --release r");
}
