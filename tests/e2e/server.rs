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
