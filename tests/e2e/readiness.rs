//! "Deployed" is said only of policy that is in force.

use serde_json::json;

use crate::day_two::With;
use crate::support::cluster::Cluster;
use crate::support::gatekeeper::real_gatekeeper;
use crate::support::manifests::*;
use crate::support::policies::Version::{Key, Renamed};
use crate::support::policies::{ONLY_VAP, assign, cel_policy, pod};

#[test]
fn a_constraint_that_is_scoped_to_a_binding_counts_once_that_denies() {
    let cluster = Cluster::with_gatekeeper().deploying(With::Kubectl, &Key.template());
    cluster.deploy(&(Key.policy() + ONLY_VAP), "").exits(1).says("where it is not enforced");
    cluster.deploy(&(cel_policy("CelTeam", true) + ONLY_VAP), "").ok();
    assert!(cluster.denies_the_bad_pod());
    let twins = stream(&[
        &(cel_policy("CelTeam", true) + ONLY_VAP),
        &(cel_policy("Twin", true) + ONLY_VAP),
    ]);
    cluster.deploy(&twins, "").exits(1).says("has taken its binding");
}

#[test]
fn a_change_that_would_switch_a_live_constraint_off_fails_its_trial() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    cluster.deploy(&(Key.policy() + ONLY_VAP), "").exits(1).says("the old policy stayed");
    assert!(cluster.denies_the_bad_pod());
    cluster
        .deploy(&(Key.policy() + ONLY_VAP), "--direct")
        .exits(1)
        .says("took back NeedLabel/team");
    cluster.until("the policy is back", || cluster.denies_the_bad_pod());
    cluster.deploy(&Key.policy(), "").ok();
}

#[test]
fn the_complaint_about_a_binding_that_is_not_wanted_fails_nothing() {
    let cluster =
        Cluster::with_gatekeeper().deploying(With::Kubectl, &cel_policy("CelTeam", false));
    for round in 0..8 {
        let policy = cel_policy("CelTeam", false).replace("[shop]", &format!("[shop, n{round}]"));
        cluster.deploy(&policy, "").ok();
    }
    assert!(cluster.denies_the_bad_pod());
}

#[test]
fn a_live_mutator_keeps_working_when_a_new_one_conflicts_with_it() {
    let cluster = Cluster::with_gatekeeper();
    let cluster =
        cluster.deploying(With::Kubectl, &assign("live", "spec.containers[name:*].workingDir"));
    let works = || {
        let reports = cluster.get("assign live")[0]["status"]["byPod"].as_array().unwrap().clone();
        let mutated = cluster.dry_run(&pod("probe")).ok().stdout.contains("\"/tmp\"");
        // The stand-in only reports on mutators.
        reports.iter().all(|report| report["enforced"] == true)
            && (mutated || real_gatekeeper().is_none())
    };
    assert!(works());
    let conflicting = assign("new", "spec.containers.workingDir");
    cluster
        .deploy(&conflicting, "")
        .exits(1)
        .says("Assign/new: it conflicts with Assign/live")
        .says("nothing was applied");
    assert!(works());
    // A conflict that the preflight cannot see: the other mutator arrives while the deploy is under way.
    cluster.run("kubectl delete assign live").ok();
    cluster.write("p/policy.yaml", stream(&[&conflicting, &policy()]));
    let mut apply = cluster.start_apply("p", "log");
    let pid = nix::unistd::Pid::from_raw(apply.id().try_into().unwrap());
    while !cluster.read("log").contains("apply templates") && apply.try_wait().unwrap().is_none() {}
    nix::sys::signal::kill(pid, nix::sys::signal::SIGSTOP).unwrap();
    cluster.apply(&assign("live", "spec.containers[name:*].workingDir")).ok();
    nix::sys::signal::kill(pid, nix::sys::signal::SIGCONT).unwrap();
    assert_eq!(apply.wait().unwrap().code(), Some(1));
    let log = cluster.read("log");
    assert!(log.contains("ErrConflictingSchema") && log.contains("took back Assign/new"), "{log}");
    cluster.until("the live mutator works again", works);
}

#[test]
fn an_expansion_that_closes_a_cycle_fails_and_is_taken_back() {
    let expansion = |name, from, to| {
        object("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", name)
            + &format!(
                "spec:\n  applyTo: [{{groups: [x.io], versions: [v1], kinds: [{from}]}}]\n  templateSource: spec.template\n"
            )
            + &format!("  generatedGVK: {{group: x.io, version: v1, kind: {to}}}\n")
    };
    let cluster = Cluster::with_gatekeeper().deploying(With::Kubectl, &expansion("a", "A", "B"));
    cluster.deploy(&expansion("b", "B", "A"), "").exits(1).says("cycle");
    assert_eq!(cluster.live("expansiontemplate"), ["a"]);
}

#[test]
fn a_ready_pod_is_waited_for_and_an_evicted_one_is_not() {
    let cluster = Cluster::with_stand_in("--lag 1.5");
    cluster.register_pods(&[
        ("gatekeeper-audit", &[]),
        ("gatekeeper-0", &[]),
        ("gatekeeper-1", &[]),
    ]);
    cluster.write("p/shop.yaml", crate::support::policies::shop());
    cluster.deploy(&Key.policy(), "").ok().never_says("trying again");
    assert_eq!(cluster.constraint("team")["status"]["byPod"].as_array().unwrap().len(), 3);
    cluster.set_pod_status("gatekeeper-1", json!({"phase": "Failed", "reason": "Evicted"}));
    cluster.deploy(&Renamed.policy(), "--timeout 60s").ok();
    let template = cluster.get("constrainttemplate needlabel").remove(0);
    assert_eq!(template["status"]["byPod"][2]["observedGeneration"], 1);
    cluster.register_pods(&[("gatekeeper-2", &["webhook"])]);
    cluster
        .run("gatefold apply p --timeout 2s")
        .exits(1)
        .says("needlabel: gatekeeper-2 has not ingested");
}

#[test]
fn after_wait_no_pod_denies_a_constraint_though_none_can_be_listed() {
    // Each pod comes later than `wait` would give it without asking.
    let cluster = Cluster::with_stand_in("--lag 5");
    cluster.write("p/template.yaml", Key.template());
    cluster.shell("kubectl apply --server-side -f p; gatefold wait p").ok();
    cluster.dry_run(&Key.constraint("team")).ok();
}

#[test]
fn wait_needs_only_to_list_templates_and_its_dry_runs_leave_nothing() {
    let cluster = Cluster::with_gatekeeper();
    let allow = |name: &str, verbs: &str, resource: &str| {
        let role =
            format!("kubectl create clusterrole {name} --verb {verbs} --resource {resource}");
        let binding = format!("kubectl create clusterrolebinding {name} --clusterrole {name}");
        cluster.shell(&format!("{role}; {binding} --user nobody")).ok();
    };
    let wait = "gatefold wait p --context nobody";
    cluster.write("p/template.yaml", Key.template());
    allow("templates", "list", "constrainttemplates");
    cluster.run("kubectl apply --server-side -f p").ok();
    cluster.run(wait).ok().says("pods that cannot be listed");
    allow("constraints", "create,patch", "needlabel");
    cluster.run(wait).ok();
    assert!(cluster.constraints().is_empty());
    cluster
        .pipe(
            Key.constraint("team"),
            "kubectl apply --server-side --validate=false --context nobody -f -",
        )
        .ok();
}

#[test]
fn under_kpt_policy_waits_for_what_it_depends_on() {
    let cluster = Cluster::with_gatekeeper().deploying(With::Kpt, &Key.template());
    let waiting = depending(&Key.constraint("team"), "/namespaces/shop/Pod/provider");
    let package = stream(&[&Key.template(), &waiting, &pod("provider")]);
    cluster.deploy(&package, "--timeout 3s").exits(1).says("Pod/shop/provider: it is not up yet");
    assert!(cluster.constraints().is_empty());
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    cluster
        .run(&format!("kubectl -n shop patch pod provider --subresource status -p '{ready}'"))
        .ok();
    cluster.deploy(&package, "--with kubectl").ok();
}
