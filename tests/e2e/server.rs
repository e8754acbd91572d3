//! The real API server judges the rewritten webhooks and the normalised quantities.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::{function, objects, repository};

#[test]
fn it_accepts_every_rewritten_webhook_and_policy() {
    let cluster = Cluster::empty();
    cluster.imitate_autopilot();
    let example =
        std::fs::read_to_string(repository().join("examples/autopilot/install/webhook.yaml"))
            .unwrap();
    let shapes = [
        ("['*']", "['*', pods/exec, nodes/proxy]"),
        ("['*']", "['*/*']"),
        ("['*']", "['*/status', pods, nodes]"),
        ("['', apps]", "['*', 'pods/*']"),
        ("['', example.com]", "[nodes, widgets]"),
        ("['']", "[nodes]"),
    ];
    for refused in shapes
        .map(|(groups, resources)| webhook("Mutating", groups, resources))
        .into_iter()
        .chain([example])
    {
        cluster.dry_run(&refused).exits(1).says("Autopilot restricts");
        cluster.dry_run(&function(&refused, "").ok().stdout).ok();
        cluster
            .dry_run(
                &function(&refused.replace("Mutating", "Validating"), "--webhooks strict")
                    .ok()
                    .stdout,
            )
            .ok();
    }
    let policy = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "all")
        + "spec:\n  validations: [{expression: 'true'}]\n  matchConstraints:\n    resourceRules:\n    - {apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: ['*']}\n";
    cluster
        .dry_run(&function(&policy, "--webhooks autopilot").ok().stdout)
        .ok()
        .says("deployments");
}

fn holders(at: usize, quantity: &str) -> String {
    let pod = format!(
        "{{containers: [{{name: c, image: i, resources: {{requests: {{cpu: {quantity}}}}}}}], volumes: [{{name: v, emptyDir: {{sizeLimit: {quantity}}}}}]}}"
    );
    let pod =
        object("v1", "PodTemplate", &format!("q{at}")) + &format!("template: {{spec: {pod}}}\n");
    let class = object("node.k8s.io/v1", "RuntimeClass", &format!("q{at}"))
        + &format!("handler: h\noverhead: {{podFixed: {{cpu: {quantity}}}}}\n");
    if at.is_multiple_of(4) { stream(&[&pod, &class]) } else { pod }
}

fn quantities(objects: &[Value]) -> Vec<Value> {
    let places = [
        "/template/spec/containers/0/resources/requests/cpu",
        "/template/spec/volumes/0/emptyDir/sizeLimit",
        "/overhead/podFixed/cpu",
    ];
    objects
        .iter()
        .flat_map(|object| places.iter().filter_map(|place| object.pointer(place).cloned()))
        .collect()
}

#[test]
fn it_stores_seeded_random_quantities_as_normalize_writes_them() {
    let spelling = prop_oneof![
        4 => r#""\+?(0?[0-9]{1,4}|1024|2048|[1-9]0{3,6})(\.[0-9]{0,4})?(n|u|m||k|M|G|T|P|Ki|Mi|Gi|Ti|Pi|Ei|[eE][-+]?[0-9])""#,
        1 => r"[1-9][0-9]{0,11}|[0-9]{1,3}\.[0-9]{1,11}|[1-9]\.0e[-+][0-9]",
    ];
    let mut runner = TestRunner::deterministic();
    let written: Vec<_> = (0..400)
        .map(|at| holders(at, &spelling.new_tree(&mut runner).unwrap().current()))
        .collect();
    let written = written.join("---\n");
    let normalised = function(&written, "--normalize").ok().stdout;
    let cluster = Cluster::empty();
    let ours = quantities(&objects(&normalised));
    assert_eq!(ours.len(), 900);
    for input in [&written, &normalised] {
        let stored = quantities(&cluster.dry_run(input).ok().objects());
        let differing: Vec<_> = ours
            .iter()
            .zip(&stored)
            .zip(quantities(&objects(&written)))
            .filter(|((ours, stored), _)| ours != stored)
            .collect();
        assert!(
            stored.len() == ours.len() && differing.is_empty(),
            "((ours, stored), written): {differing:?}"
        );
    }
}

#[test]
fn a_cluster_that_takes_a_wildcard_is_sent_it_as_written() {
    let cluster = Cluster::empty();
    let named = |kind| object("admissionregistration.k8s.io/v1", kind, "no-bad");
    let policy = named("ValidatingAdmissionPolicy")
        + "spec:\n  validations: [{expression: \"object.metadata.name != 'bad'\"}]\n  matchConstraints:\n    resourceRules:\n    - {apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: ['*']}\n";
    let binding = named("ValidatingAdmissionPolicyBinding")
        + "spec: {policyName: no-bad, validationActions: [Deny]}\n";
    let webhook = wildcard_webhook("Mutating") + "    failurePolicy: Ignore\n";
    cluster.write("all.yaml", stream(&[&policy, &binding, &webhook]));
    cluster.run("gatefold apply all.yaml").ok().never_says("warning");
    let bad = "kubectl -n kube-system create configmap bad --dry-run=server";
    cluster.until("the policy denies", || cluster.run(bad).stderr.contains("no-bad"));
    let live = cluster.get("mutatingwebhookconfigurations").remove(0);
    assert_eq!(live["webhooks"][0]["rules"][0]["resources"][0], "*");
    cluster.run("gatefold diff all.yaml").ok();
    cluster
        .run("gatefold diff all.yaml --webhooks autopilot")
        .exits(1)
        .says("no longer take in all");
}
