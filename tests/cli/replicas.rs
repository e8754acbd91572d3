//! What is remembered of one Pod for its replicas changes no verdict.

use serde_json::{Value, json};

use crate::support::live_pods::replica;
use crate::support::manifests::stream;
use crate::support::mock::Mock;
use crate::support::policies::{policy_with, rego};
use crate::support::{Run, Scratch, objects};

/// Each makes a message of the value `X`. `FIRST` is that of the first replica.
const REGO: [&str; 9] = [
    "msg := sprintf(\"%v\", [X])",
    "msg := json.marshal(X)",
    "X == FIRST; msg := \"as the first\"",
    "count({X, FIRST}) == 2; msg := \"another\"",
    "msg := sprintf(\"%v\", [[it | it := X[_]]])",
    "walk(X, [_, it]); is_string(it); msg := it",
    "msg := sprintf(\"%v\", [object.get(X, \"name\", \"none\")])",
    "msg := sprintf(\"%v\", [object.remove(X, [\"uid\"])])",
    "it := X; all := input.it with input as {\"it\": it}; msg := sprintf(\"%v\", [all])",
];
const CEL: [&str; 5] = [
    "'%s'.format([X])",
    "X == dyn(FIRST) ? 'as the first' : 'another'",
    "'%s'.format([X.map(key, X[key])])",
    "string(X.?name.orValue('none'))",
    "'%s'.format([X.transformList(key, it, it)])",
];

fn replicas() -> Vec<Value> {
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "web", "namespace": "shop", "labels": {"app": "web"}},
        "spec": {"containers": [{"name": "c", "image": "web"}]},
    });
    let mut all: Vec<_> = (0..6).map(|number| replica(&pod, number)).collect();
    for (number, pod) in all.iter_mut().enumerate() {
        pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"] = number.to_string().into();
        pod["spec"]["hostname"] = format!("web-{number}").into();
    }
    // These are no replicas.
    all[4]["spec"]["containers"][0]["image"] = "web:2".into();
    all[5]["metadata"]["labels"]["app"] = "other".into();
    all
}

/// Each part of `value`, with the indexes that lead there.
fn parts<'v>(path: String, value: &'v Value, out: &mut Vec<(String, &'v Value)>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        parts(format!("{path}[{}]", json!(key)), inner, out);
    }
    value.get(0).into_iter().for_each(|first| parts(format!("{path}[0]"), first, out));
    out.push((path, value));
}

fn policy(first: &Value) -> String {
    let (mut all, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    parts(String::new(), first, &mut all);
    let mut targets = vec![rego("msg := input.review.name")];
    for (path, value) in all {
        let filled = |way: &str, root| {
            way.replace('X', &format!("{root}{path}")).replace("FIRST", &value.to_string())
        };
        let rounds = if value.is_object() { 3 } else { 1 };
        for way in random.choose_multiple(REGO, rounds) {
            targets.push(rego(&filled(way, "o")));
        }
        for way in random.choose_multiple(CEL, rounds) {
            let validation =
                json!({"expression": "false", "messageExpression": filled(way, "object")});
            let source = json!({"validations": [validation]});
            targets.push(format!("code: [{{engine: K8sNativeValidation, source: {source}}}]"));
        }
    }
    let each = targets.iter().enumerate().map(|(at, target)| {
        let policy = policy_with(target, "match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}");
        policy
            .replace("Rule", &format!("Rule{at}"))
            .replace("name: rule", &format!("name: rule{at}"))
    });
    each.collect::<Vec<_>>().join("---\n")
}

fn said(run: Run) -> Vec<String> {
    // A manifest is created now.
    let time = regex::Regex::new(r"\d{4}-\d\d-\d\dT[\d:]+Z").unwrap();
    let report: Value = serde_json::from_str(&time.replace_all(&run.exits(1).stdout, "")).unwrap();
    let line = |it: &Value| {
        format!("{} {} {}", it["object"]["name"], it["constraint"]["name"], it["message"])
    };
    report["violations"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_replica_gets_the_verdicts_that_it_gets_alone() {
    let pods = replicas();
    let policy = policy(&pods[0]);
    let audit = |pods: &[Value]| {
        let live = objects(&policy).into_iter().chain(pods.to_vec()).collect();
        Mock::holding(live, &[]).scratch().run("gatefold audit --ignore not-enforced --format json")
    };
    let test = |pods: &[Value]| {
        let pods: Vec<_> = pods.iter().map(|pod| format!("{pod}\n")).collect();
        let pods = stream(&Vec::from_iter(pods.iter().map(String::as_str)));
        Scratch::with(&[("p.yaml", &policy)])
            .pipe(pods, "gatefold test p.yaml --objects - --format json")
    };
    for judge in [&audit as &dyn Fn(&[Value]) -> Run, &test] {
        let mut alone: Vec<_> = pods.chunks(1).flat_map(|pod| said(judge(pod))).collect();
        let mut together = said(judge(&pods));
        alone.sort();
        together.sort();
        assert!(alone.len() > 600, "{}", alone.len());
        assert_eq!(together.iter().zip(&alone).find(|(one, other)| one != other), None);
        assert_eq!(together.len(), alone.len());
    }
}
