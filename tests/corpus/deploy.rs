//! `DEPLOY_RUNS=10` repeats each first deploy, every time on a new cluster.

use std::time::Instant;

use crate::shared;
use crate::support::cluster::Cluster;

fn cluster_with(package: &str) -> Cluster {
    let cluster = Cluster::with_gatekeeper();
    cluster.copy_in(&shared(&format!("corpus/{package}")), ".");
    cluster
}

fn first_deploys(package: &str, script: &str, constraints: usize) {
    let runs = std::env::var("DEPLOY_RUNS").map_or(1, |runs| runs.parse().unwrap());
    for run in 1..=runs {
        let (cluster, start) = (cluster_with(package), Instant::now());
        cluster
            .shell(script)
            .ok()
            .says(&format!("{constraints} of {constraints} constraints enforced"));
        println!("{package}, run {run} of {runs}: {:.1?}", start.elapsed());
        assert_eq!(cluster.constraints().len(), constraints);
        assert!(!cluster.live("configmaps").contains(&"setters".to_owned()));
    }
}

#[test]
fn the_library_deploys_on_the_first_try_with_kubectl() {
    first_deploys("library", "gatefold apply . --with kubectl", 64);
}

#[test]
fn the_landing_zone_deploys_on_the_first_try_with_kpt() {
    first_deploys("landing-zone", "kpt live init; gatefold apply . --with kpt", 4);
}

#[test]
#[ignore = "a measurement, which depends on the machine"]
fn a_repeated_deploy_is_faster_than_a_script_with_kubectl_wait() {
    let cluster = cluster_with("library");
    cluster.shell("gatefold render . --applier kubectl; gatefold apply .").ok();
    let script = "kubectl apply --server-side -R -f pre
        kubectl wait --for=jsonpath='{.status.created}'=true --timeout=2m -R -f pre
        kubectl apply --server-side -R -f post";
    let seconds = |script| {
        let start = Instant::now();
        cluster.shell(script).ok();
        start.elapsed().as_secs_f64()
    };
    let (mut ours, mut theirs): (Vec<_>, Vec<_>) =
        (0..5).map(|_| (seconds("gatefold apply ."), seconds(script))).unzip();
    ours.sort_by(f64::total_cmp);
    theirs.sort_by(f64::total_cmp);
    println!(
        "medians of 5: gatefold apply {:.1} s, the script {:.1} s, {:.2} times",
        ours[2],
        theirs[2],
        theirs[2] / ours[2]
    );
    assert!(theirs[2] / ours[2] >= 1.5);
}
