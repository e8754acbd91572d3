//! The three Flux Kustomizations: what each applies, and what each waits for.

use serde_json::{Value, json};

use crate::support::flux::Flux;
use crate::support::manifests::*;
use crate::support::policies::shop;
use crate::support::{Scratch, function, named, objects};

pub const FLUX: &str = "--applier flux --flux-path p";

/// Renders `paths`, which must leave nothing for a second run or for `check` of `root` to do.
#[track_caller]
pub fn render(scratch: &Scratch, paths: &str) -> String {
    let root = paths.rsplit(' ').next().unwrap();
    let said = scratch.run(&format!("gatefold render {paths} {FLUX}")).ok().all();
    scratch.run(&format!("gatefold render {paths} {FLUX}")).ok().says("nothing to change");
    scratch.run(&format!("gatefold check {root} {FLUX}")).ok();
    said
}

fn synced(scratch: &Scratch, root: &str) -> Flux {
    let mut flux = Flux::default();
    flux.sync(scratch, root);
    flux
}

fn spec(scratch: &Scratch, root: &str, stage: &str) -> Value {
    named(&objects(&scratch.read(&format!("{root}/flux.yaml"))), &format!("p-{stage}"))["spec"]
        .clone()
}

fn kinds(spec: &Value) -> Vec<&str> {
    let entries = spec["healthCheckExprs"].as_array().into_iter().flatten();
    entries.map(|entry| entry["kind"].as_str().unwrap()).collect()
}

pub fn inside(namespace: &str, kind: &str, name: &str) -> String {
    let api_version = if kind == "Deployment" { "apps/v1" } else { "v1" };
    object(api_version, kind, name) + &format!("  namespace: {namespace}\n")
}

#[test]
fn an_exemption_is_enforced_before_the_object_that_needs_it() {
    for (next, object) in
        [("v2-namespace", "Namespace/lab-sandbox"), ("v2-workload", "ConfigMap/lab-settings")]
    {
        let scratch = Scratch::case("gitops/flux-exemption-deadlock");
        render(&scratch, "v1 -o out");
        assert!(
            !scratch.path("out/governed").exists()
                && spec(&scratch, "out", "post")["wait"].is_null()
        );
        let mut flux = synced(&scratch, "out");
        let said = render(&scratch, &format!("{next} -o out"));
        assert!(said.matches("warning[").count() == 1 && said.contains("[weaker-enforcement]"));
        flux.sync(&scratch, "out");
        assert_eq!(
            (flux.owned_by("post"), flux.owned_by("governed")),
            (vec!["NeedTeam/team"], vec![object])
        );
        let [post, governed] = ["post", "governed"].map(|stage| spec(&scratch, "out", stage));
        assert!(post["wait"] == true && kinds(&post) == ["NeedTeam"]);
        assert!(governed["dependsOn"] == json!([{"name": "p-post"}]) && governed["wait"].is_null());
        render(&scratch, &format!("{next} -o anew"));
        assert_eq!(scratch.objects_by_file("out"), scratch.objects_by_file("anew"));

        // If it went, the parent would delete it while the others may be taking its objects over.
        render(&scratch, "v1 -o out");
        flux.sync(&scratch, "out");
        assert_eq!(
            (spec(&scratch, "out", "governed"), flux.pruned),
            (governed, vec![object.to_owned()])
        );
    }
}

#[test]
fn the_health_checks_of_one_revision_fit_the_next() {
    let scratch = Scratch::case("gitops/flux-stale-health-checks");
    render(&scratch, "v1 -o out");
    let (before, pre) = (scratch.read("out/flux.yaml"), spec(&scratch, "out", "pre"));
    assert!(pre["wait"] == true && pre["healthChecks"].is_null());
    assert_eq!(kinds(&pre), ["ConstraintTemplate"]);
    render(&scratch, "--base none v2 -o out");
    assert_eq!(scratch.read("out/flux.yaml"), before);
}

#[test]
fn what_the_policy_needs_stays_ahead() {
    let rbac = |kind, name| object("rbac.authorization.k8s.io/v1", kind, name);
    let binding = |name, namespace| {
        rbac("ClusterRoleBinding", name)
            + &format!(
                "roleRef: {{kind: ClusterRole, name: {name}}}\nsubjects: [{{kind: ServiceAccount, name: runner, namespace: {namespace}}}]\n"
            )
    };
    let pods = |spec| format!("spec: {{template: {{spec: {{{spec}}}}}}}\n");
    let provider = object("externaldata.gatekeeper.sh/v1beta1", "Provider", "signer")
        + "spec: {url: 'https://signer.signing.svc:8443/check', caBundle: '${CA}'}\n";
    let all = stream(&[
        &template("Labels"),
        &depending(&constraint("Labels", "owner"), "/namespaces/data/ConfigMap/needed"),
        &object("v1", "Namespace", "data"),
        &inside("data", "ConfigMap", "needed"),
        &inside("data", "ConfigMap", "unneeded"),
        &object("v1", "Namespace", "gk"),
        &(inside("gk", "Deployment", "gatekeeper") + "  labels: {gatekeeper.sh/system: 'yes'}\n"),
        &inside("gk", "ConfigMap", "beside"),
        &provider,
        &object("v1", "Namespace", "signing"),
        &(inside("signing", "Deployment", "signer") + &pods("priorityClassName: high")),
        &object("scheduling.k8s.io/v1", "PriorityClass", "high"),
        &binding("signer", "signing"),
        &rbac("ClusterRole", "signer"),
        &annotated(
            &(inside("data", "Deployment", "pinned") + &pods("serviceAccountName: runner")),
            "gatefold/stage: post",
        ),
        &inside("data", "ServiceAccount", "runner"),
        &binding("runner", "data"),
        &object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "native"),
        &shop(),
        &inside("shop", "Deployment", "web"),
        &binding("web", "shop"),
    ]);
    let scratch = Scratch::with(&[("all.yaml", &all)]);
    render(&scratch, ".");
    let flux = synced(&scratch, ".");
    assert_eq!(
        flux.owned_by("governed"),
        ["ClusterRoleBinding/web", "ConfigMap/unneeded", "Deployment/web", "Namespace/shop"]
    );
    assert_eq!(
        flux.owned_by("pre"),
        [
            "ConstraintTemplate/labels",
            "Deployment/gatekeeper",
            "Namespace/data",
            "Namespace/gk",
            "Namespace/signing",
            "Provider/signer"
        ]
    );
    assert_eq!(flux.live.len(), objects(&all).len());
}

#[test]
fn pre_does_not_wait_for_a_workload_that_needs_a_later_stage() {
    let early = inside("shop", "Deployment", "early")
        + "spec: {template: {spec: {volumes: [{secret: {secretName: keys}}]}}}\n";
    let all = stream(&[
        &policy(),
        &annotated(&early, "gatefold/stage: pre"),
        &inside("shop", "Secret", "keys"),
        &inside("shop", "Secret", "other"),
    ]);
    let scratch = Scratch::with(&[("all.yaml", &all)]);
    render(&scratch, ".");
    let flux = synced(&scratch, ".");
    assert_eq!(
        flux.owned_by("pre"),
        ["ConstraintTemplate/labels", "Deployment/early", "Secret/keys"]
    );
    assert_eq!(flux.owned_by("governed"), ["Secret/other"]);
}

#[test]
fn a_kustomization_that_patches_goes_whole_to_the_earliest_stage_that_it_needs() {
    let patching = |files| format!("namespace: shop\nresources: [{files}]\n");
    let scratch = Scratch::with(&[
        ("template.yaml", &template("Labels")),
        ("mixed/kustomization.yaml", &patching("all.yaml")),
        ("mixed/all.yaml", &stream(&[&constraint("Labels", "owner"), &config_map("a")])),
        ("app/kustomization.yaml", &patching("all.yaml")),
        ("app/all.yaml", &stream(&[&shop(), &config_map("b")])),
    ]);
    render(&scratch, ".");
    let flux = synced(&scratch, ".");
    assert_eq!(flux.owned_by("post"), ["ConfigMap/a", "Labels/owner"]);
    assert_eq!(flux.owned_by("governed"), ["ConfigMap/b", "Namespace/shop"]);
}

#[test]
fn the_third_kustomization_starts_as_a_copy_of_the_second() {
    for ending in ["\n", "\r\n", ""] {
        let scratch = Scratch::with(&[("policy.yaml", &policy())]);
        render(&scratch, ".");
        let own = "  serviceAccountName: policy # ours\n  postBuild: {substitute: {A: b}}\n  healthChecks: [{kind: Deployment, name: web}]\n";
        scratch.replace(
            "flux.yaml",
            "  dependsOn:\n",
            &format!("{own}  dependsOn:\n    - name: base\n"),
        );
        scratch.replace("flux.yaml", "  name: p-post\n", "  name: my-post\n  labels: {shard: a}\n");
        let text = scratch.read("flux.yaml").trim_end().to_owned() + ending;
        scratch.write(
            "flux.yaml",
            if ending == "\r\n" { text.trim_end().replace('\n', ending) + ending } else { text },
        );
        let mut expected = named(&objects(&scratch.read("flux.yaml")), "my-post").clone();
        scratch.write("shop.yaml", shop());
        assert!(render(&scratch, ".").contains("ignores 1 health check of yours"));
        expected["metadata"]["name"] = "my-governed".into();
        expected["metadata"]["annotations"]["gatefold/generated"] = "flux-governed".into();
        expected["spec"]["path"] = "./p/governed".into();
        expected["spec"]["dependsOn"] = json!([{"name": "my-post"}]);
        let text = scratch.read("flux.yaml");
        assert_eq!(named(&objects(&text), "my-governed"), &expected);
        assert!(text.contains("# ours") && text.contains('\r') == (ending == "\r\n"));
        assert!(ending != "\r\n" || text.matches('\n').count() == text.matches("\r\n").count());
    }
}

#[test]
fn post_has_an_expression_for_each_kind_and_keeps_the_users() {
    let scratch = Scratch::with(&[("labels.yaml", &policy()), ("shop.yaml", &shop())]);
    scratch.write("limits.yaml", template("Limits"));
    render(&scratch, ".");
    assert_eq!(kinds(&spec(&scratch, ".", "post")), ["Labels", "Limits"]);
    let ours = "    - apiVersion: constraints.gatekeeper.sh/v1beta1\n      kind: Labels\n";
    let own = "    - {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Own, current: 'true'}\n";
    scratch.replace("flux.yaml", ours, &format!("{own}{ours}"));
    scratch.remove("pre/limits.yaml");
    scratch.write("external.yaml", constraint("External", "e"));
    render(&scratch, ".");
    assert_eq!(kinds(&spec(&scratch, ".", "post")), ["Own", "Labels", "External"]);
}

#[test]
fn deleted_kustomizations_are_written_anew() {
    let scratch = Scratch::with(&[("all.yaml", &stream(&[&policy(), &shop()]))]);
    render(&scratch, ".");
    let (before, text) = (scratch.objects_by_file("."), scratch.read("flux.yaml"));
    for kept in [text.rsplit_once("---\n").unwrap().0, ""] {
        if kept.is_empty() {
            scratch.remove("flux.yaml")
        } else {
            scratch.write("flux.yaml", kept)
        }
        render(&scratch, ".");
        assert_eq!(scratch.objects_by_file("."), before);
    }
}

#[test]
fn names_fit_in_a_label() {
    let scratch = Scratch::with(&[("all.yaml", &stream(&[&policy(), &shop()]))]);
    scratch.run(&format!("gatefold render . --applier flux --flux-path {}", "a".repeat(80))).ok();
    let all = objects(&scratch.read("flux.yaml"));
    let lengths = all.iter().map(|it| it["metadata"]["name"].as_str().unwrap().len());
    assert_eq!(lengths.collect::<Vec<_>>(), [62, 63, 63]);
}

#[test]
fn governed_is_no_stage_to_ask_for_and_an_ordinary_folder_elsewhere() {
    function(&policy(), "--stage governed").exits(2).says("one of pre, post");
    function(&annotated(&shop(), "gatefold/stage: governed"), "").exits(1).says("is not a stage");
    let files = [("governed/policy.yaml", &*policy()), ("governed/notes.txt", "mine")];
    for flags in ["", "--applier kubectl", FLUX] {
        let scratch = Scratch::with(&files);
        scratch.run(&format!("gatefold render . {flags}")).ok();
        assert!(scratch.path("pre/governed/policy.yaml").exists());
        scratch.run("gatefold join .").ok();
        assert_eq!(scratch.names("."), ["governed/notes.txt", "governed/policy.yaml"]);
    }
    let scratch = Scratch::with(&files);
    scratch.write("shop.yaml", shop());
    let before = scratch.names(".");
    render(&scratch, ".");
    scratch.run("gatefold join .").ok();
    assert_eq!(scratch.names("."), before);
    scratch.write("governed/kustomization.yaml", "resources: [policy.yaml]\n");
    scratch
        .run(&format!("gatefold render . {FLUX}"))
        .exits(1)
        .says("give your folder another name");
}

#[test]
fn plan_lint_test_and_nested_pipelines_know_the_third_stage() {
    let scratch = Scratch::new();
    package_with_setters("team", "set").iter().for_each(|(path, text)| scratch.write(path, text));
    scratch.write("team/shop.yaml", shop());
    let suite = "tests: [{name: t, template: team/template.yaml, constraint: team/constraint.yaml, cases: [{name: c, object: map.yaml, assertions: [{violations: 0}]}]}]\n";
    scratch.write("suite.yaml", object("test.gatekeeper.sh/v1alpha1", "Suite", "s") + suite);
    scratch.write("map.yaml", config_map("fixture"));
    let before = scratch.files(".");
    render(&scratch, ".");
    assert!(
        scratch.path("governed/team/Kptfile").exists()
            && !scratch.path("governed/Kptfile").exists()
    );
    let plan = scratch.run(&format!("gatefold plan . {FLUX}")).ok();
    plan.says("governed (1 object)\n└── Namespace/shop  governed/team/shop.yaml");
    scratch.run("gatefold test .").ok();
    scratch.run("gatefold lint .").ok().says("found 1 kpt package");
    scratch.replace("governed/team/setters.yaml", "high", "low");
    scratch.run(&format!("gatefold check . {FLUX}")).ok().says("warning[setter-copies]");
    scratch.replace("governed/team/setters.yaml", "low", "high");
    scratch.run("gatefold join .").ok();
    assert!(scratch.files(".") == before);
}
