//! `gatefold audit`, `test --live` and what `diff` says of mutators, against a real API server.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::*;
use crate::support::policies::Version::Key;
use crate::support::policies::*;

#[test]
fn audit_finds_the_violators_and_says_whether_the_policy_is_enforced() {
    let cluster = Cluster::with_gatekeeper();
    let good = pod("good").replace("  namespace", "  labels: {team: a}\n  namespace");
    cluster.apply(&stream(&[&shop(), &pod("bare"), &good])).ok();
    cluster.write("p/policy.yaml", Key.policy());
    cluster.run("gatefold audit p").exits(1).says("Pod/shop/bare").says("Not in the cluster yet");
    cluster.deploy(&Key.policy(), "").ok();

    let run = cluster.run("gatefold audit --format json").exits(1);
    let report = run.objects().remove(0);
    assert_eq!(report["violations"].as_array().unwrap().len(), 1);
    assert_eq!(report["violations"][0]["object"]["name"], "bare");
    assert_eq!(report["enforced"], true, "{report}");
    for new in [pod("new"), good.replace("good", "new"), pod("new").replace("shop", "default")] {
        let ours = cluster.pipe(&*new, "gatefold test --objects - --live");
        assert_eq!(ours.code, cluster.dry_run(&new).code, "{new}{}", ours.all());
    }
    cluster.run("gatefold audit --context nobody").exits(2).says("you may not list it");

    cluster.run("kubectl -n shop delete pod bare").ok();
    cluster.run("gatefold audit").ok().says("0 in violation").says("the policy is enforced");
    cluster.run("kubectl delete validatingwebhookconfiguration validation").ok();
    cluster.run("gatefold audit").exits(1).says("NeedLabel/team: not-enforced");
    cluster.run("gatefold audit --ignore not-enforced").ok().says("is not confirmed");
}

const POD: &str = "{containers: [{name: c, image: web, resources: {limits: {cpu: 500m}}}]}";

/// A live object of each sort, by its name: the apiVersion, the kind and the rest of it.
fn live() -> Vec<(&'static str, &'static str, &'static str, String)> {
    let template = format!("template: {{metadata: {{labels: {{a: b}}}}, spec: {POD}}}");
    let controller = format!("spec: {{selector: {{matchLabels: {{a: b}}}}, {template}}}");
    let job = template.replace("{containers", "{restartPolicy: Never, containers");
    let gated = POD.replace("{containers", "{schedulingGates: [{name: g}], containers");
    let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    vec![
        ("pod", "v1", "Pod", format!("spec: {POD}")),
        ("gated", "v1", "Pod", format!("spec: {gated}")),
        ("app", "apps/v1", "Deployment", controller.clone()),
        ("db", "apps/v1", "StatefulSet", controller),
        ("job", "batch/v1", "Job", format!("spec: {{{job}}}")),
        ("queued", "batch/v1", "Job", format!("spec: {{suspend: true, {job}}}")),
        ("claim", "v1", "PersistentVolumeClaim", claim.into()),
        ("service", "v1", "Service", "spec: {ports: [{port: 80}]}".into()),
        ("notes", "v1", "ConfigMap", "data: {a: b}".into()),
        ("sealed", "v1", "ConfigMap", "immutable: true\ndata: {a: b}".into()),
    ]
}

/// The name of a live object, and a location and a value for an Assign.
const EDITS: [(&str, &str, &str); 34] = [
    ("pod", "spec.containers[name:c].image", r#""web:2""#),
    ("pod", "spec.containers[name:c].imagePullPolicy", r#""Never""#),
    ("pod", "spec.containers[name:c].imagePullPolicy", r#""Always""#),
    ("pod", "spec.containers[name:c].securityContext.privileged", "false"),
    ("pod", "spec.containers[name:c].resources.limits.cpu", r#""1""#),
    ("pod", "spec.containers[name:c].resources.limits.cpu", r#""0.5""#),
    ("pod", "spec.containers[name:c].stdin", "false"),
    ("pod", "spec.containers[name:c].args", "[]"),
    ("pod", "spec.containers[name:side].image", r#""side""#),
    ("pod", "spec.hostNetwork", "false"),
    ("pod", "spec.hostPID", "true"),
    ("pod", "spec.automountServiceAccountToken", "false"),
    ("pod", "spec.activeDeadlineSeconds", "60"),
    ("pod", "spec.nodeSelector.zone", r#""a""#),
    ("pod", "spec.nodeSelector", "{}"),
    ("gated", "spec.nodeSelector.zone", r#""a""#),
    ("gated", "spec.schedulingGates", "[]"),
    ("gated", "spec.dnsPolicy", r#""Default""#),
    ("app", "spec.template.spec.dnsPolicy", r#""Default""#),
    ("app", "spec.template.spec.hostNetwork", "false"),
    ("app", "spec.selector.matchExpressions", r#"[{"key": "a", "operator": "Exists"}]"#),
    ("db", "spec.podManagementPolicy", r#""Parallel""#),
    ("db", "spec.revisionHistoryLimit", "3"),
    ("db", "spec.serviceName", r#""db""#),
    ("job", "spec.ttlSecondsAfterFinished", "60"),
    ("job", "spec.template.spec.nodeSelector.zone", r#""a""#),
    ("queued", "spec.template.spec.nodeSelector.zone", r#""a""#),
    ("queued", "spec.template.spec.dnsPolicy", r#""Default""#),
    ("claim", "spec.storageClassName", r#""fast""#),
    ("claim", "spec.volumeMode", r#""Block""#),
    ("service", "spec.sessionAffinity", r#""ClientIP""#),
    ("notes", "data.a", r#""c""#),
    ("sealed", "data.a", r#""c""#),
    ("sealed", "data.a", r#""b""#),
];

/// The strategic merge patch that does what an Assign does.
fn patch(location: &str, value: &str) -> Value {
    // An empty list would be merged with what is there.
    let value = if value == "[]" { "null" } else { value };
    location.rsplit('.').fold(serde_json::from_str(value).unwrap(), |mut inner, segment| {
        let Some((list, name)) = segment.split_once("[name:") else {
            return json!({segment: inner});
        };
        inner["name"] = name.trim_end_matches(']').into();
        json!({list: [inner]})
    })
}

#[test]
fn diff_foretells_which_updates_the_api_server_refuses_once_they_are_mutated() {
    let (cluster, live) = (Cluster::empty(), live());
    let (mut objects, mut mutators, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
    for (at, (sort, location, value)) in EDITS.iter().enumerate() {
        let (_, version, kind, rest) = live.iter().find(|each| each.0 == *sort).unwrap();
        let group = version.trim_end_matches("v1").trim_end_matches('/');
        objects.push(object(version, kind, &format!("o{at}")) + rest + "\n");
        mutators.push(object("mutations.gatekeeper.sh/v1", "Assign", &format!("m{at}")) + &format!(
            "spec: {{applyTo: [{{groups: ['{group}'], versions: [v1], kinds: [{kind}]}}], match: {{name: o{at}}}, location: '{location}', parameters: {{assign: {{value: {value}}}}}}}\n"
        ));
        kinds.push(kind);
    }
    cluster.apply(&objects.join("---\n")).ok();
    cluster.write("p/mutators.yaml", mutators.join("---\n"));
    let report = cluster.forecast("p");
    assert_eq!(report["unjudged"], json!([]));
    let stored = cluster.get("pod,deployment,statefulset,job,pvc,service,configmap");
    let mut wrong = Vec::new();
    for (at, (sort, location, value)) in EDITS.iter().enumerate() {
        let (name, patch) = (format!("o{at}"), patch(location, value));
        let run = cluster.run(&format!(
            "kubectl patch {} {name} --dry-run=server -o json -p '{patch}'",
            kinds[at]
        ));
        let is_refused = run.code != 0;
        assert!(!is_refused || run.stderr.contains("is invalid"), "{}", run.stderr);
        let differs = |new: &Value| {
            let old = crate::support::named(&stored, &name);
            ["spec", "data"].iter().any(|key| new[key] != old[key])
        };
        let theirs = [is_refused || differs(&run.objects()[0]), is_refused];
        let ours = ["altered", "notUpdatable"].map(|list| {
            let mut all = report[list].as_array().unwrap().iter();
            all.any(|it| it["object"]["name"] == name && it["mutator"]["name"] == format!("m{at}"))
        });
        wrong.extend((ours != theirs).then(|| format!("{sort} {location} {value}: {ours:?}")));
    }
    assert_eq!(wrong, [""; 0]);
    let text = cluster.run("gatefold diff p").exits(1).says("Could no longer be updated");
    text.says(r#"changes spec.containers[name: c].image from "web" to "web:2""#);

    // What is listed first is named first, so workloads go before Events.
    let event =
        object("v1", "Event", "e") + "involvedObject: {kind: Pod, name: o0, namespace: default}\n";
    cluster.apply(&event).ok();
    let labeller = labeller().replace(
        "spec: {",
        "spec: {match: {kinds: [{apiGroups: ['', apps], kinds: [Event, Service, Deployment]}]}, ",
    );
    cluster.write("p/mutators.yaml", labeller);
    let report = cluster.forecast("p");
    let mut order: Vec<_> =
        report["altered"].as_array().unwrap().iter().map(|it| &it["object"]["kind"]).collect();
    order.dedup();
    assert_eq!(order, ["Deployment", "Service", "Event"]);
    assert_eq!(report["notUpdatable"], json!([]));
}
