//! The Flux output, under the real `flux` command. Flux's controllers do not run here.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::shop;
use crate::support::{Run, Scratch, named, objects, statuses};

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
    cluster.dry_run(&post).ok();
    cluster.apply(&post).ok();
    assert_eq!(cluster.constraints(), ["owner"]);
}

/// The API server evaluates the generated CEL, inside a policy that reports which expression holds.
fn evaluating(entry: &Value) -> Cluster {
    let cluster = Cluster::empty();
    let validation = |name: &str| {
        let expression = entry[name].as_str().unwrap();
        json!({"message": format!("is {name}"), "expression": format!("![object.status].all(status, [object.spec].all(metadata, {expression}))")})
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
    let ready = json!({"metadata": {"generation": 1}, "status": {"created": true, "byPod": [{"observedGeneration": 1, "enforced": true}]}});
    cluster.until("the policy is in force", || {
        evaluate(&cluster, &ready).all().contains("is current")
    });
    cluster
}

fn evaluate(cluster: &Cluster, subject: &Value) -> Run {
    // The server would replace the metadata, so it travels as the spec.
    let fields = format!("spec: {}\nstatus: {}\n", subject["metadata"], subject["status"]);
    cluster.dry_run(&(object("example.com/v1", "Probe", "p") + &fields))
}

#[test]
fn the_health_expressions_tell_ready_from_stale_and_failed() {
    let scratch = Scratch::with(&[("all.yaml", &stream(&[&policy(), &config_map("governed")]))]);
    scratch.run(RENDER).ok();
    let flux = objects(&scratch.read("flux.yaml"));
    let binding = |state, generation| {
        let point = json!({"enforcementPoint": "vap.k8s.io", "state": state, "observedGeneration": generation});
        let pod =
            json!({"observedGeneration": 2, "enforced": true, "enforcementPointsStatus": [point]});
        json!({"kind": "Labels", "metadata": {"generation": 2}, "status": {"byPod": [pod]}})
    };
    let mut all = statuses();
    all.extend(
        [
            ("pending", binding("waiting", 2)),
            ("ready", binding("waiting", 1)),
            ("ready", binding("generated", 2)),
        ]
        .map(|(verdict, it)| (verdict.to_owned(), it)),
    );
    for name in ["policy-pre", "policy-post"] {
        let entry = &named(&flux, name)["spec"]["healthCheckExprs"][0];
        let (cluster, mut judged) = (evaluating(entry), 0);
        for (verdict, subject) in all.iter().filter(|(_, it)| it["kind"] == entry["kind"]) {
            let run = evaluate(&cluster, subject);
            match verdict.as_str() {
                "ready" => run.says("is current"),
                "failed" => run.says("is failed"),
                _ => run.ok(),
            };
            judged += 1;
        }
        assert!(judged > 5, "{name}");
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
    let [pre, post, governed] = ["pre", "post", "governed"]
        .map(|stage| flux("build", stage, "--kustomization-file flux.yaml --dry-run").ok());
    let kinds = |built: &Run| -> Vec<_> {
        built.objects().iter().map(|object| object["kind"].clone()).collect()
    };
    assert_eq!(kinds(&pre), ["ConstraintTemplate"]);
    assert_eq!(kinds(&post), ["Labels"]);
    assert_eq!(kinds(&governed), ["ConfigMap"]);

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
    flux("diff", "post", "").exits(1);
    cluster.pipe(post.stdout, as_flux).ok();
    cluster.pipe(governed.stdout, as_flux).ok();
    for stage in ["pre", "post", "governed"] {
        flux("diff", stage, "").ok();
    }
    cluster.remove("governed/team/settings.yaml");
    cluster.run(RENDER).ok();
    assert!(
        kinds(&flux("build", "governed", "--kustomization-file flux.yaml --dry-run").ok())
            .is_empty()
    );
}

#[test]
fn apply_sends_all_three_stages() {
    let cluster = Cluster::with_gatekeeper();
    cluster.write(
        "all.yaml",
        stream(&[&Key.policy(), &shop(), &(config_map("a") + "  namespace: shop\n")]),
    );
    cluster.run(RENDER).ok();
    cluster.run(&RENDER.replace("render", "apply")).ok();
    assert!(cluster.denies_the_bad_pod() && cluster.get("configmap a -n shop").len() == 1);
}

#[test]
fn there_is_a_warning_just_where_flux_changes_the_code() {
    let disabled = "kustomize.toolkit.fluxcd.io/substitute: disabled";
    for (written, is_disabled, built, is_warned_of) in [
        ("${tag}", false, "", true),
        ("$$${tag}", false, "$", true),
        ("$${tag}", false, "${tag}", false),
        ("$tag", false, "$tag", false),
        ("${tag}", true, "${tag}", false),
    ] {
        let template = template("Labels").replace("\"no\"", &format!("\"<{written}>\""));
        let template = if is_disabled { annotated(&template, disabled) } else { template };
        let scratch =
            Scratch::with(&[("all.yaml", &stream(&[&template, &constraint("Labels", "c")]))]);
        scratch.run(RENDER).ok().never_says("flux-substitution");
        scratch.replace("flux.yaml", "  prune:", "  postBuild: {substitute: {other: x}}\n  prune:");
        assert_eq!(
            scratch.run(RENDER).ok().all().contains("flux-substitution"),
            is_warned_of,
            "{written}"
        );
        let build = "flux build kustomization policy-pre --path pre --kustomization-file flux.yaml --dry-run";
        scratch.run(build).ok().says(&format!("<{built}>"));
    }
}
