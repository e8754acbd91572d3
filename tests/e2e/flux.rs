//! What Flux would do, done with kustomize and kubectl. Flux itself does not run here.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::{named, objects};

const RENDER: &str = "gatefold render . --applier flux --flux-path policy";

#[test]
fn a_dry_run_of_each_stage_passes_only_after_the_split() {
    let cluster = Cluster::with_stand_in("--delay 3");
    cluster.write("policy.yaml", policy());
    cluster.dry_run(&policy()).exits(1).says("no matches for kind");
    cluster.run(RENDER).ok();
    let [pre, post] =
        ["pre", "post"].map(|half| cluster.run(&format!("kustomize build {half}")).ok().stdout);
    cluster.dry_run(&pre).ok();
    cluster.apply(&pre).ok();
    cluster.dry_run(&post).exits(1);
    cluster.run("gatefold wait .").ok();
    // As Flux does at its retry interval, for a pod that had not reported yet.
    cluster.until("the dry run of post passes", || cluster.dry_run(&post).code == 0);
    cluster.apply(&post).ok();
    assert_eq!(cluster.constraints(), ["owner"]);
}

/// The API server evaluates the generated CEL, inside a policy that reports which expression holds.
#[test]
fn the_health_expressions_tell_ready_from_stale_and_failed() {
    let cluster = Cluster::empty();
    cluster.write("policy.yaml", policy());
    cluster.run(RENDER).ok();
    let flux = objects(&cluster.read("flux.yaml"));
    let expressions = &named(&flux, "policy-pre")["spec"]["healthCheckExprs"][0];
    let validation = |name: &str| {
        let expression = expressions[name].as_str().unwrap();
        json!({"message": format!("is {name}"), "expression": format!("![object.status].all(status, [object.metadata].all(metadata, {expression}))")})
    };
    let rule = json!({"apiGroups": ["example.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["probes"]});
    let admission = |kind: &str, spec: Value| {
        format!("{}spec: {spec}\n", object("admissionregistration.k8s.io/v1", kind, "health"))
    };
    cluster.apply(&stream(&[
        &crd("example.com", "Probe", "probes"),
        &admission("ValidatingAdmissionPolicy", json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation("failed"), validation("current")]})),
        &admission("ValidatingAdmissionPolicyBinding", json!({"policyName": "health", "validationActions": ["Deny"]})),
    ]))
    .ok();
    let probe = |status: Value| {
        cluster.dry_run(&format!("{}status: {status}\n", object("example.com/v1", "Probe", "p")))
    };
    let (current, errors) = (json!({"observedGeneration": 1}), json!([{"message": "bad"}]));
    cluster.until("a ready template is current", || {
        probe(json!({"created": true, "byPod": [current]})).all().contains("is current")
    });
    probe(json!({"byPod": [{"observedGeneration": 1, "errors": errors}]}))
        .exits(1)
        .says("is failed");
    for pending in [
        json!({}),
        json!({"created": true}),
        json!({"created": false, "byPod": [current]}),
        json!({"created": true, "byPod": [current, {"observedGeneration": 0, "errors": errors}]}),
    ] {
        probe(pending).ok();
    }
}
