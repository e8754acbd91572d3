//! The Flux output, under the real `flux` command. Flux's controllers do not run here.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::{Run, named, objects, statuses};

const RENDER: &str = "gatefold render . --applier flux --flux-path policy";

#[test]
fn a_dry_run_of_each_stage_passes_only_after_the_split() {
    let cluster = Cluster::with_stand_in("--delay 3");
    cluster.write("policy.yaml", policy());
    cluster.dry_run(&policy()).exits(1).says("no matches for kind");
    cluster.run(RENDER).ok();
    let [pre, post] =
        ["pre", "post"].map(|stage| cluster.run(&format!("kustomize build {stage}")).ok().stdout);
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
        json!({"message": format!("is {name}"), "expression": format!("![object.status].all(status, [has(object.spec) ? object.spec : dyn(object.metadata)].all(metadata, {expression}))")})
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
    for (verdict, template) in
        statuses().into_iter().filter(|(_, object)| object["kind"] == "ConstraintTemplate")
    {
        // The server would replace the metadata, so it travels as the spec.
        let fields = format!("spec: {}\nstatus: {}\n", template["metadata"], template["status"]);
        let run = cluster.dry_run(&(object("example.com/v1", "Probe", "p") + &fields));
        match verdict.as_str() {
            "ready" => run.says("is current"),
            "failed" => run.says("is failed"),
            _ => run.ok(),
        };
    }
}

#[test]
fn flux_builds_each_stage_and_its_diff_of_post_passes_only_after_pre() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write("policy.yaml", policy());
    cluster.write("team/settings.yaml", config_map("settings") + "  namespace: default\n");
    cluster.run(RENDER).ok();
    let flux = |verb: &str, stage: &str, flags: &str| {
        cluster.run(&format!("flux {verb} kustomization policy-{stage} --path {stage} {flags}"))
    };
    let [pre, post] = ["pre", "post"]
        .map(|stage| flux("build", stage, "--kustomization-file flux.yaml --dry-run").ok());
    let kinds = |built: &Run| -> Vec<_> {
        built.objects().iter().map(|object| object["kind"].clone()).collect()
    };
    assert_eq!(kinds(&pre), ["ConstraintTemplate"]);
    assert_eq!(kinds(&post), ["Labels", "ConfigMap"]);

    let kustomizations = crd("kustomize.toolkit.fluxcd.io", "Kustomization", "kustomizations")
        .replace("Cluster", "Namespaced");
    cluster.apply(&stream(&[&kustomizations, &object("v1", "Namespace", "flux-system")])).ok();
    cluster.run("kubectl wait --for=condition=established crd --all").ok();
    cluster.apply(&cluster.run("kustomize build .").ok().stdout).ok();
    let as_flux = "kubectl apply --server-side --field-manager kustomize-controller -f -";
    flux("diff", "post", "").exits(2);
    flux("diff", "pre", "").exits(1).says("ConstraintTemplate/labels created");
    cluster.pipe(pre.stdout, as_flux).ok();
    cluster.run("gatefold wait .").ok();
    cluster.until("the diff of post works", || flux("diff", "post", "").code == 1);
    cluster.pipe(post.stdout, as_flux).ok();
    for stage in ["pre", "post"] {
        flux("diff", stage, "").ok();
    }
}
