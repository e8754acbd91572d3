//! What a policy sees of a manifest is what a real API server sends to a validating webhook.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use regex::Regex;
use serde_json::{Map, Value, json};

use crate::support::cluster::{Cluster, free_port};
use crate::support::manifests::{stream, webhook};
use crate::support::objects;
use crate::support::policies::{policy_with, rego};

const SETTINGS: &str = include_str!("../cases/completion/settings.yaml");
const GRAMMAR: &str = include_str!("../cases/completion/grammar.yaml");
const OF_EACH: usize = 12;

fn generate(rule: &Value, random: &mut Rng) -> Value {
    match rule {
        Value::Array(items) => items.iter().map(|item| generate(item, random)).collect(),
        Value::Object(fields) => match (rule["or"].as_array(), rule["all"].as_array()) {
            (Some(choices), _) => generate(&choices[random.usize(..choices.len())], random),
            (_, Some(parts)) => {
                let parts = parts.iter().map(|part| generate(part, random));
                parts
                    .flat_map(|part| part.as_object().unwrap().clone())
                    .collect::<Map<_, _>>()
                    .into()
            }
            _ => {
                let mut chosen = Map::new();
                for (key, rule) in fields {
                    if !key.ends_with('?') || random.bool() {
                        chosen.insert(key.trim_end_matches('?').to_owned(), generate(rule, random));
                    }
                }
                chosen.into()
            }
        },
        scalar => scalar.clone(),
    }
}

/// Each scalar and each empty collection, by its path. What is random reads the same in all.
fn leaves(value: &Value, path: String, random: &Regex, found: &mut BTreeSet<String>) {
    let is_drawn =
        ["/nodePort", "/healthCheckNodePort", "/creationTimestamp", "/lastTransitionTime"];
    match value {
        _ if path.ends_with("/managedFields") => {}
        _ if is_drawn.iter().any(|end| path.ends_with(end)) => _ = found.insert(path),
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().for_each(|(key, it)| leaves(it, format!("{path}/{key}"), random, found));
        }
        Value::Array(items) if !items.is_empty() => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, it)| leaves(it, format!("{path}/{at}"), random, found));
        }
        // Gatekeeper hands Rego a large number as a float.
        Value::Number(number) => _ = found.insert(format!("{path}: {}", number.as_f64().unwrap())),
        leaf => {
            _ = found.insert(format!("{path}: {}", random.replace(&leaf.to_string(), "random")))
        }
    }
}

fn by_name(objects: impl Iterator<Item = Value>) -> BTreeMap<String, BTreeSet<String>> {
    let random = r#"^"(kube-api-access-\w{5}|[-0-9a-f]{36}|(10|127)\.[\d.]+)"$"#;
    let random = Regex::new(random).unwrap();
    let named = objects.map(|object| {
        let mut found = BTreeSet::new();
        leaves(&object, String::new(), &random, &mut found);
        (object["metadata"]["name"].as_str().unwrap().to_owned(), found)
    });
    named.collect()
}

/// It does what the patch in the grammar does.
fn mutator(name: &str, location: &str, value: Value) -> String {
    let spec = json!({
        "applyTo": [{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}],
        "match": {"labelSelector": {"matchLabels": {"mutated": "yes"}}},
        "location": location, "parameters": {"assign": {"value": value}},
    });
    let metadata = json!({"name": name});
    json!({"apiVersion": "mutations.gatekeeper.sh/v1", "kind": "Assign", "metadata": metadata, "spec": spec}).to_string() + "\n"
}

#[test]
fn generated_manifests_are_completed_as_by_the_api_server() {
    let mut cluster = Cluster::with_flags(|_| "--enable-admission-plugins ServiceAccount".into());
    let port = free_port();
    cluster.start("recorder", &cluster.script("recorder", &format!("--port {port}")));
    cluster.apply(SETTINGS).ok();
    cluster.until_it_listens(port);
    let bundle = cluster.run("openssl base64 -A -in ../certs/apiserver.crt").ok().stdout;
    for (kind, path) in [("Mutating", "mutate"), ("Validating", "validate")] {
        let address = format!(":{port}/{path}\", caBundle: {}", bundle.trim());
        let groups = "['', apps, batch, networking.k8s.io, rbac.authorization.k8s.io]";
        cluster.apply(&webhook(kind, groups, "['*']").replace(":1/\"", &address)).ok();
    }
    cluster.until("the webhooks are called", || {
        cluster.run("kubectl create configmap probe --dry-run=server");
        cluster.read("../recorder.log").contains("probe")
    });

    let [seed, more] =
        ["SEED", "MORE"].map(|name| std::env::var(name).map_or(1, |it| it.parse().unwrap()));
    let (grammar, mut random) = (objects(GRAMMAR).remove(0), Rng::with_seed(seed as u64));
    let rules = grammar["objects"].as_array().unwrap();
    let manifests =
        rules.iter().cycle().take(rules.len() * OF_EACH * more).enumerate().map(|(at, rule)| {
            let mut object = generate(rule, &mut random);
            object["metadata"]["name"] = format!("made-{at}").into();
            format!("---\n{object}\n")
        });
    let manifests: Vec<_> = manifests.collect();
    cluster.write("objects.yaml", manifests.concat());
    let sent = cluster.run("kubectl create --dry-run=server --validate=false -f objects.yaml");
    let log = cluster.read("../recorder.log");
    let lines = log.lines().filter(|line| line.contains("\"made-"));
    let received = by_name(lines.map(|line| serde_json::from_str(line).unwrap()));
    assert!(received.len() * 10 >= manifests.len() * 9, "too many are invalid:\n{}", sent.stderr);

    let side = json!({"name": "side", "image": "side", "resources": {"limits": {"cpu": "1000m"}}});
    let policy = [
        &policy_with(&rego("msg := json.marshal(o)"), ""),
        &mutator("side", "spec.containers[name: side]", side),
        &mutator("unshared", "spec.hostIPC", json!(false)),
        SETTINGS,
    ];
    cluster.write("policy.yaml", stream(&policy));
    let report =
        cluster.run("gatefold test policy.yaml --objects objects.yaml --format json").exits(1);
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    assert_eq!(report["unjudged"], json!([]));
    let said = report["violations"].as_array().unwrap().iter();
    let seen =
        by_name(said.map(|it| serde_json::from_str(it["message"].as_str().unwrap()).unwrap()));

    let differences = received.iter().flat_map(|(name, real)| {
        let missing = real.difference(&seen[name]).map(move |leaf| format!("{name} lacks {leaf}"));
        missing.chain(seen[name].difference(real).map(move |leaf| format!("{name} has {leaf}")))
    });
    let differences: Vec<_> = differences.collect();
    assert!(
        differences.is_empty(),
        "{} of seed {seed}:\n{:.20000}",
        differences.len(),
        differences.join("\n")
    );
    println!("{} of {} objects were valid, and agree", received.len(), manifests.len());
}
