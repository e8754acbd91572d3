//! Changes of live policy against the real Gatekeeper, with dry runs throughout.

use serde_json::{Value, json};

use crate::shared;
use crate::support::changes::{self, Policy};
use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;
use crate::support::manifests::KPTFILE;
use crate::support::{Run, objects};

fn case(name: &str) -> Cluster {
    assert!(real_gatekeeper().is_some());
    let cluster = Cluster::with_gatekeeper();
    cluster.copy_in(&shared(&format!("cases/changes/{name}")), ".");
    cluster
}

fn named(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}})
}

impl Cluster {
    fn apply_with(&self, arguments: &str) -> Run {
        self.run(&format!("gatefold apply {arguments}"))
    }

    fn denies(&self, name: &str) -> bool {
        self.dry_run(&named(name).to_string()).code != 0
    }

    /// Applies while the ConfigMap `bad` must be denied and `good` admitted.
    #[track_caller]
    fn apply_probed(&self, arguments: &str, bad: &str) -> Run {
        let mut run = None;
        let probes = self
            .probed_with(&named("good"), &named(bad), || run = Some(self.apply_with(arguments)));
        println!("{}", run.as_ref().unwrap().stderr);
        probes.were_all_right();
        assert_eq!(self.live("constrainttemplates -l gatefold/trial"), [""; 0]);
        run.unwrap()
    }

    fn at_v1(self) -> Self {
        self.apply_with("v1").ok();
        self
    }
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn each_case_of_a_moving_check_has_no_gap() {
    case("check-moves-to-new-template").at_v1().apply_probed("v2", "tmp-x").ok();
    case("trial-ahead-of-its-mutator").at_v1().apply_probed("v2", "bad").ok();
    let cluster = case("narrowed-then-replacement-refused").at_v1();
    cluster.apply_probed("v2", "worse").exits(1).says("typo");
    assert!(cluster.denies("worse"));

    let cluster = case("kpt-filled-constraint-stays-dryrun");
    cluster.shell("kpt live init p; gatefold apply p").ok();
    cluster.shell(r#"sed -i 's/"msg": /"details": 1, "msg": /' p/template.yaml"#).ok();
    let [good, bad] =
        ["good", "bad"].map(|name| objects(&cluster.read(&format!("{name}-pod.yaml"))).remove(0));
    cluster
        .probed_with(&good, &bad, || drop(cluster.apply_with("p").ok().says("trying")))
        .were_all_right();
    assert_eq!(cluster.get("wantlabel")[0]["spec"]["enforcementAction"], "deny");
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn each_case_of_synced_data_has_its_data() {
    let cluster = case("config-narrowed-before-trial");
    cluster.run("kubectl apply -f live.yaml").ok();
    let cluster = cluster.at_v1();
    cluster.apply_probed("v2-broken", "bad").exits(1).says("the trial failed");
    assert!(cluster.denies("bad"));
    cluster.apply_probed("v2", "bad").ok().says("empties and refills");

    let cluster = case("deployed-before-data-is-synced");
    let accounts = (0..1500).map(|at| json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": format!("sa{at}")}}));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": accounts.collect::<Value>()});
    cluster.pipe(list.to_string(), "kubectl create --validate=false -f -").ok();
    let cluster = cluster.at_v1();
    cluster.apply_with("v2").ok().says("1500 of 1500").never_says("not confirmed");
    let names: Vec<_> = (0..1500).step_by(150).map(|at| named(&format!("sa{at}"))).collect();
    assert!(cluster.verdicts(&names, || ()).iter().all(|it| it.admitted == 0));
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn each_case_that_must_stop_or_recover_does() {
    let cluster = case("emptied-map");
    cluster.shell("gatefold apply before.yaml; gatefold apply after.yaml").ok();
    let cluster = case("foreign-constraint-goes-quiet").at_v1();
    cluster.run("kubectl create -f theirs.yaml").ok();
    cluster.apply_with("v2").exits(1).says("Ban/theirs");
    assert!(cluster.denies("worse"));
    case("kind-renamed-by-case").at_v1().apply_with("v2").exits(1).says("nothing was applied");

    let (cluster, helm) =
        (case("helm-orphan-after-failed-apply"), "--with helm --release r -n default");
    cluster.apply_with(&format!("v1 {helm}")).ok();
    cluster.apply_with(&format!("v2 {helm}")).exits(1);
    assert!(!cluster.denies("good") && cluster.constraints() == ["c"]);
    cluster.run(&format!("gatefold diff v1 {helm}")).ok();

    let cluster = case("lock-out-no-rollback");
    cluster
        .shell("gatefold apply good.yaml --set s --prune; gatefold apply bad.yaml --set s --prune")
        .ok();
    cluster.until("its binding is made", || {
        !cluster.live("validatingadmissionpolicybindings").is_empty()
    });
    cluster.apply_with("good.yaml --set s --prune").ok();
    assert!(!cluster.denies("good") && cluster.constraints().is_empty());

    for (words, file) in
        [("dropped the old schema", "template.yaml"), ("is in dryrun", "v1/policy.yaml")]
    {
        let cluster = case("template-reverted-mid-apply").at_v1();
        cluster.write("template.yaml", objects(&cluster.read("v1/policy.yaml"))[0].to_string());
        let script = format!(
            "gatefold apply v2 2> log & until grep -q '{words}' log; do sleep 0.01; done
             kubectl apply --server-side --force-conflicts --field-manager other -f {file} || true; wait $! || echo failed >> log"
        );
        cluster
            .probed_with(&named("good"), &named("bad"), || drop(cluster.shell(&script)))
            .were_all_right();
        println!("{}", cluster.read("log"));
        assert!(cluster.read("log").ends_with("failed\n") && cluster.denies("bad"));
        assert!(
            cluster.get("constrainttemplates -l !gatefold/trial")[0]["spec"]
                .to_string()
                .contains("parameters.names")
        );
    }
}

/// `CHANGES=N` sets how many follow each other.
fn generated_changes(seed: u64, flags: &str, has_replica: bool) {
    assert!(real_gatekeeper().is_some());
    let (mut cluster, mut rng) = (Cluster::with_gatekeeper(), fastrand::Rng::with_seed(seed));
    let mut probes = changes::probes();
    if has_replica {
        cluster.add_replica();
        probes.extend(changes::probes().into_iter().map(|mut probe| {
            probe["metadata"]["labels"]["replica"] = "yes".into();
            probe
        }));
    }
    let stream =
        |objects: Vec<Value>| objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>();
    cluster.apply(&stream(changes::surroundings())).ok();
    let (for_kpt, for_helm) = (flags.contains("kpt"), flags.contains("--release"));
    if for_kpt {
        cluster.write("p/Kptfile", KPTFILE);
        cluster.run("kpt live init p").ok();
    } else if for_helm {
        cluster.write("p/Chart.yaml", "apiVersion: v2\nname: p\nversion: 1.0.0\n");
    }
    let deploy = |policy: &Policy| {
        cluster.write("p/templates/policy.yaml", stream(policy.objects(for_kpt)));
        cluster.apply_with(&format!("p {flags}")).ok().stderr
    };
    let at_rest =
        || cluster.verdicts(&probes, || ()).iter().map(|it| it.admitted == 0).collect::<Vec<_>>();
    let (mut policy, mut judged, mut faults) = (Policy::new(&mut rng), 0, Vec::new());
    deploy(&policy);
    let count = std::env::var("CHANGES").map_or(10, |count| count.parse().unwrap());
    for change in 0..count {
        let (before, mut said) = (at_rest(), String::new());
        policy = policy.edited(&mut rng);
        let during = cluster.verdicts(&probes, || said = deploy(&policy));
        for (at, is_denied) in
            at_rest().into_iter().enumerate().filter(|(at, now)| before[*at] == *now)
        {
            judged += during[at].admitted + during[at].denied;
            if during[at].unanswered
                + if is_denied { during[at].admitted } else { during[at].denied }
                > 0
            {
                faults.push(format!(
                    "change {change}: {} was {:?}\n{said}",
                    probes[at]["metadata"], during[at]
                ));
            }
        }
        assert_eq!(cluster.live("constrainttemplates -l gatefold/trial"), [""; 0]);
    }
    println!(
        "{count} changes with {flags}: {judged} verdicts, {} probes with a wrong one",
        faults.len()
    );
    assert!(judged > 0 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn generated_changes_of_a_set() {
    generated_changes(1, "--set p --prune", false);
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn generated_changes_with_two_replicas() {
    generated_changes(2, "--set p --prune", true);
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn generated_changes_under_kpt() {
    generated_changes(3, "--with kpt", false);
}

#[test]
#[ignore = "the stand-in runs no Rego, so this needs the real Gatekeeper"]
fn generated_changes_under_helm() {
    generated_changes(4, "--release p -n default", false);
}
