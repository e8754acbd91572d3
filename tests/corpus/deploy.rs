//! `DEPLOY_RUNS=10` repeats each first deploy, every time on a new cluster.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::shared;
use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;

fn cluster_with(package: &str) -> Cluster {
    let cluster = Cluster::with_gatekeeper();
    cluster.copy_in(&shared(&format!("corpus/{package}")), ".");
    // As in Gatekeeper's own install, which real packages are written for: all kinds, and kube-system too.
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["*"]});
    let patch = json!([
        {"op": "add", "path": "/webhooks/0/rules/-", "value": rule},
        {"op": "remove", "path": "/webhooks/0/namespaceSelector/matchExpressions/0/values/1"},
    ]);
    let hook = "validatingwebhookconfiguration validation";
    cluster.run(&format!("kubectl patch {hook} --type json -p '{patch}'")).ok();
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

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    println!("{seconds:.2?}");
    seconds[seconds.len() / 2]
}

fn seconds(cluster: &Cluster, command: &str) -> f64 {
    let start = Instant::now();
    cluster.run(command).ok();
    start.elapsed().as_secs_f64()
}

#[test]
#[ignore = "a measurement, which needs a release build and the real Gatekeeper"]
fn a_first_deploy_costs_little_over_bare_calls_and_a_repeated_one_almost_nothing() {
    assert!(real_gatekeeper().is_some() && !cfg!(debug_assertions));
    let [mut bare, mut first, mut kubectl, mut repeated] = [const { Vec::new() }; 4];
    for _ in 0..5 {
        let cluster = cluster_with("library");
        let mut objects: Vec<_> = cluster.objects_by_file(".").into_values().flatten().collect();
        objects.retain(|object| object["kind"] != "Kptfile");
        let run = cluster.pipe(
            serde_json::to_vec(&objects).unwrap(),
            &cluster.script("bare_deploy", "--pods 2"),
        );
        bare.push(run.ok().stdout.trim().parse().unwrap());
        drop(cluster);
        let cluster = cluster_with("library");
        first.push(seconds(&cluster, "gatefold apply ."));
        // Gatekeeper goes on writing status for a while.
        std::thread::sleep(Duration::from_secs(10));
        repeated.push(seconds(&cluster, "gatefold apply ."));
        kubectl.push(seconds(&cluster, "kubectl apply --server-side -R -f ."));
    }
    let [bare, first, kubectl, repeated] = [bare, first, kubectl, repeated].map(median);
    println!("first: {first:.2} s, bare calls {bare:.2} s, {:.2} times as long", first / bare);
    println!(
        "repeated: {repeated:.2} s, kubectl {kubectl:.2} s, {:.1} times as fast",
        kubectl / repeated
    );
    assert!(first / bare <= 1.2 && kubectl / repeated >= 10.0);
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn each_deploy_case_gives_its_right_result() {
    assert!(real_gatekeeper().is_some());
    let case = |name: &str| {
        let cluster = Cluster::with_gatekeeper();
        cluster.copy_in(&shared(&format!("cases/deploy/{name}")), ".");
        cluster
    };
    let with_shop = |name| {
        let cluster = case(name);
        cluster.run("kubectl create namespace shop").ok();
        cluster
    };
    let probe = |cluster: &Cluster| cluster.dry_run(&cluster.read("probe.yaml"));

    let cluster = case("parameter-rename-gap");
    cluster.run("gatefold apply v1").ok();
    let probing = "while [ ! -e done ]; do kubectl create --dry-run=server -f probe.yaml 2>&1 | grep -q denied || touch admitted; done";
    cluster
        .shell(&format!("({probing}) & gatefold apply v2; gatefold apply v1; touch done; wait"))
        .ok();
    assert!(!cluster.path("admitted").exists());
    let generation = || cluster.get("constrainttemplates")[0]["metadata"]["generation"].clone();
    let (before, patch) = (generation(), r#"'{"spec": {"parameters": {"key": "owner"}}}'"#);
    cluster.run(&format!("kubectl patch -f v1/constraint.yaml --type merge -p {patch}")).ok();
    cluster.run("gatefold apply v2").exits(1).says("kubectl-patch").says("nothing was applied");
    assert_eq!(generation(), before);

    case("namespace-deadlock").shell("gatefold apply v1; gatefold apply v2").ok();
    let cluster = case("violating-workload");
    for _ in 0..2 {
        cluster.run("gatefold apply pkg").exits(1).says("denied");
    }
    let cluster = with_shop("mutator-conflict");
    cluster.run("gatefold apply pkg").exits(1).says("nothing was applied");
    let cluster = with_shop("vap-only-not-waited");
    cluster.run("gatefold apply pkg").ok();
    probe(&cluster).exits(1).says("denied");
    with_shop("scoped-vap-only-rego").run("gatefold apply pkg").exits(1).never_says("deployed");
    let cluster = case("match-typo-kpt");
    cluster.shell("kpt live init pkg; gatefold apply pkg").exits(1).says("nothing was applied");
    assert_eq!(cluster.live("constrainttemplates"), [""; 0]);
}
