//! A live template changes while a prober tries a good and a bad Pod. First the faults, then the cure.
//! Kills, refusals and second runs at every write are the simulator's, in `tests/sim`.

use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::day_two::With;
use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::{self, Key, Renamed, Retyped, Strict};
use crate::support::policies::cel_policy;

fn broken() -> String {
    Key.policy().replace("labels[key] }", "labels[key]")
}

#[test]
fn without_a_trial_a_renamed_parameter_misjudges_and_broken_rego_ends_the_policy() {
    let mut cluster = Cluster::with_live_policy(With::Kubectl);
    let change_the_template = |version: Version| {
        cluster.probed(|| {
            cluster.deploy(&version.template(), "--direct").exits(1).says("NeedLabel/team");
            cluster.apply(&version.template()).ok();
            cluster.run("gatefold wait p").ok();
            sleep(Duration::from_secs(2));
            cluster.deploy(&version.policy(), "").ok();
        })
    };
    assert!(change_the_template(Renamed).bad_admitted > 0);
    assert!(change_the_template(Strict).good_denied > 0);
    cluster
        .deploy(&Retyped.policy(), "--direct")
        .ok()
        .says("at a risk")
        .never_says("trying NeedLabel");
    cluster.deploy(&Key.policy(), "--direct").ok();
    cluster.deploy(&broken(), "--direct").exits(1).says("ingest_error").says("took back");
    cluster.pipe(broken(), "kubectl apply --server-side --force-conflicts -f -").ok();
    cluster.run("gatefold wait p").exits(1).says("ingest_error");
    assert!(cluster.denies_the_bad_pod());
    cluster.restart_gatekeeper();
    sleep(Duration::from_secs(4));
    assert!(!cluster.denies_the_bad_pod());
}

#[test]
fn a_constraint_that_follows_its_schema_at_once_is_off_for_good_unless_one_waits() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    let stays_enforced = || {
        sleep(Duration::from_secs(4));
        cluster.denies_the_bad_pod()
    };
    cluster.write("new/template.yaml", Renamed.template());
    cluster.write("new/constraint.yaml", Renamed.constraint("team"));
    let send =
        |file: &str| format!("kubectl apply --server-side --force-conflicts -f new/{file}.yaml");
    let (template, constraint) = (send("template"), send("constraint"));
    cluster.shell(&format!("{template}; until {constraint}; do :; done")).ok();
    assert!(!stays_enforced());
    cluster.write("new/template.yaml", Key.template());
    cluster.write("new/constraint.yaml", Key.constraint("team"));
    cluster
        .shell(&format!("{template}; gatefold wait new; {constraint}"))
        .ok()
        .says("the old schema");
    assert!(stays_enforced());
    for (version, flags) in [(Renamed, ""), (Key, "--direct")] {
        cluster.deploy(&version.policy(), flags).ok();
        assert!(stays_enforced(), "{flags}");
    }
}

fn no_change_gives_a_wrong_verdict(with: With) {
    let cluster = Cluster::with_live_policy(with);
    let uid = cluster.constraint("team")["metadata"]["uid"].clone();
    let probes = cluster.probed(|| {
        for version in [Renamed, Strict, Key, Retyped, Key] {
            cluster.deploy(&version.policy(), "").ok().says("trying NeedLabel as NeedLabelTrial");
            cluster.assert_tidy();
            cluster.deploy(&version.policy(), "").ok().never_says("  changed").never_says("trying");
        }
        let before = cluster.generations();
        cluster
            .deploy(&broken(), "")
            .exits(1)
            .says("the trial failed")
            .says("needlabel: ingest_error");
        let patch = r#"{"spec": {"match": {"namespaces": ["shop", "more"]}}}"#;
        cluster.run(&format!("kubectl patch needlabel team --type merge -p '{patch}'")).ok();
        let patched = cluster.generations();
        cluster
            .deploy(&Renamed.policy(), "")
            .exits(1)
            .says(".spec.match.namespaces is owned by \"kubectl-patch\"");
        assert!(before[0] == patched[0] && cluster.generations() == patched);
        cluster.assert_tidy();
        cluster.deploy(&Renamed.policy(), "--force-conflicts").ok();
        // Only the code changes, so the constraint needs no pause.
        let reworded = Renamed.policy().replace("\"no\"", "\"never\"");
        cluster.deploy(&reworded, "").ok().says("trying").never_says("dryrun");
    });
    probes.were_all_right();
    let constraint = cluster.constraint("team");
    assert_eq!(constraint["metadata"]["uid"], uid);
    assert_eq!(constraint["spec"]["match"]["namespaces"], serde_json::json!(["shop"]));
    assert_eq!(cluster.constraints(), ["team"]);
}

#[test]
fn no_change_gives_a_wrong_verdict_with_kubectl() {
    no_change_gives_a_wrong_verdict(With::Kubectl);
}

#[test]
fn no_change_gives_a_wrong_verdict_with_kpt() {
    no_change_gives_a_wrong_verdict(With::Kpt);
}

fn signal_after(cluster: &Cluster, words: &str, signal: Signal) -> Child {
    let mut apply = cluster.start_apply("p", "log");
    while !cluster.read("log").contains(words) {
        assert!(apply.try_wait().unwrap().is_none(), "{}", cluster.read("log"));
        sleep(Duration::from_millis(2));
    }
    kill(Pid::from_raw(apply.id().try_into().unwrap()), signal).unwrap();
    apply
}

#[test]
fn a_signal_leaves_no_constraint_paused_and_a_revert_after_a_kill_restores_it() {
    let cluster = Cluster::with_live_policy(With::Kubectl);
    let probes = cluster.probed(|| {
        for (version, words, signal) in [
            (Strict, "trying NeedLabel", Signal::SIGINT),
            (Strict, "is in dryrun", Signal::SIGTERM),
            (Retyped, "changed ConstraintTemplate", Signal::SIGINT),
        ] {
            cluster.write("p/policy.yaml", version.policy());
            assert_eq!(signal_after(&cluster, words, signal).wait().unwrap().code(), Some(1));
            assert!(cluster.read("log").contains("error: interrupted"));
            cluster.assert_tidy();
        }
        cluster.write("p/policy.yaml", Strict.policy());
        signal_after(&cluster, "is in dryrun", Signal::SIGKILL).wait().unwrap();
        assert_eq!(cluster.constraint("team")["spec"]["enforcementAction"], "dryrun");
        cluster.deploy(&Retyped.policy(), "").ok().says("another apply has NeedLabel on trial");
        cluster.assert_tidy();
    });
    probes.were_all_right();
}

#[test]
fn a_schema_change_is_refused_while_someone_elses_constraint_needs_the_old_one() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("p/shop.yaml", crate::support::policies::shop());
    cluster.deploy(&stream(&[&Key.policy(), &Key.constraint("old")]), "--set p").ok();
    cluster.apply(&Key.constraint("theirs")).ok();
    let before = cluster.generations();
    for (version, why) in
        [(Renamed, "would lose spec.parameters.key"), (Retyped, "must be of type array")]
    {
        cluster
            .deploy(&version.policy(), "--set p --prune")
            .exits(1)
            .says("NeedLabel/theirs")
            .says(why)
            .never_says("NeedLabel/old");
    }
    assert_eq!(cluster.generations(), before);
    let wider = Key.policy().replace("properties: {", "properties: {more: {type: string}, ");
    cluster.deploy(&wider, "--set p").ok();
    // Gatekeeper could miss its deletion, so soon after a schema change.
    cluster.apply(&(Key.constraint("theirs") + "  enforcementAction: dryrun\n")).ok();
    cluster.until("the pods have seen that", || {
        let theirs = cluster.constraint("theirs");
        theirs["status"]["byPod"]
            .as_array()
            .unwrap()
            .iter()
            .all(|pod| pod["observedGeneration"] == 2)
    });
    cluster.run("kubectl delete needlabel theirs").ok();
    cluster.deploy(&Strict.policy(), "--set p").exits(1).says("NeedLabel/old");
    cluster
        .probed(|| drop(cluster.deploy(&Strict.policy(), "--set p --prune").ok()))
        .were_all_right();
    assert_eq!(cluster.constraints(), ["team"]);
}

#[test]
fn a_policy_that_only_a_binding_enforces_goes_through_the_trial_too() {
    let policy = cel_policy("CelTeam", true) + crate::support::policies::ONLY_VAP;
    let cluster = Cluster::with_gatekeeper().deploying(With::Kubectl, &policy);
    let changed = policy
        .replace("has(", "true && has(")
        .replace("namespaces: [shop]", "namespaces: [shop, more]");
    let probes = cluster.probed(|| {
        cluster.deploy(&changed, "").ok().says("is in dryrun");
        sleep(Duration::from_secs(3));
    });
    probes.were_all_right();
    assert_eq!(cluster.live("constrainttemplates"), ["celteam"]);
}

#[test]
fn a_check_that_moves_between_constraints_is_never_off() {
    let policy = |here: &str, elsewhere: &str| {
        let elsewhere = Key.constraint(elsewhere).replace("[shop]", "[blog]");
        stream(&[&Key.template(), &Key.constraint(here), &elsewhere])
    };
    let cluster = Cluster::with_gatekeeper().deploying(With::Kubectl, &policy("a", "b"));
    let probes = cluster.probed(|| {
        cluster
            .deploy(&policy("b", "a"), "")
            .ok()
            .says("trying NeedLabel/a as")
            .never_says("NeedLabelTrial");
    });
    probes.were_all_right();
    assert_eq!(cluster.constraints(), ["a", "b"]);
}

#[test]
fn a_constraint_that_kpt_fills_in_goes_through_the_trial_with_its_value() {
    let source = config_map("source") + "  namespace: default\ndata: {key: team}\n";
    let substitution = "config.kubernetes.io/apply-time-mutation: '[{sourceRef: {kind: ConfigMap, name: source, namespace: default}, sourcePath: $.data.key, targetPath: $.spec.parameters.NAME, token: \"${key}\"}]'";
    let policy = |version: Version, name: &str| {
        let constraint = version.constraint("team").replace(": team}", ": '${key}'}");
        stream(&[
            &source,
            &version.template(),
            &annotated(&constraint, &substitution.replace("NAME", name)),
        ])
    };
    let cluster = Cluster::with_gatekeeper().deploying(With::Kpt, &policy(Key, "key"));
    cluster.probed(|| drop(cluster.deploy(&policy(Renamed, "label"), "").ok())).were_all_right();
    cluster.assert_tidy();
    assert_eq!(cluster.constraint("team")["spec"]["parameters"]["label"], "team");
    let from_nowhere = policy(Key, "key").replace("$.data.key", "$.status.key");
    cluster
        .deploy(&from_nowhere, "")
        .exits(1)
        .says("cannot be worked out yet")
        .says("nothing was applied");
}
