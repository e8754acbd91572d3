//! Generated schemas and parameters go to both gatefold and the real API server, which must agree.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::template_with_schema;
use crate::support::schemas::Generator;

const SCHEMAS: usize = 400;
/// How many of the valid schemas become CRDs, and how many values each is given.
const SERVED: usize = 120;
const VALUES: usize = 12;

fn crd(kind: &str, parameters: &Value) -> Value {
    let spec = json!({"type": "object", "properties": {"parameters": parameters}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{kind}.constraints.gatekeeper.sh")},
        "spec": {
            "group": "constraints.gatekeeper.sh",
            "scope": "Cluster",
            "names": {"kind": kind, "plural": kind},
            "versions": [{
                "name": "v1beta1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
            }],
        },
    })
}

fn stream<T: ToString>(objects: impl IntoIterator<Item = T>) -> String {
    objects.into_iter().map(|object| format!("---\n{}\n", object.to_string())).collect()
}

/// Gives `objects` to the server and `package` to gatefold. Each object stands for the one in the
/// package that has the same name, up to the first dot. Returns the names that both accept.
fn agreed(cluster: &Cluster, objects: &[Value], package: &str) -> BTreeSet<String> {
    let short = |name: &str| name.split('.').next().unwrap().to_owned();
    let server = cluster
        .pipe(stream(objects), "kubectl create --dry-run=server --validate=strict -o name -f -");
    let accepted: BTreeSet<_> =
        server.stdout.lines().map(|line| short(line.split_once('/').unwrap().1)).collect();
    let check =
        cluster.pipe(package, "gatefold check - --split=false --ignore depends-on --format json");
    let findings = serde_json::from_str::<Value>(&check.stdout).unwrap()["findings"].take();
    let mut disagreements = Vec::new();
    for object in objects {
        let name = short(object["metadata"]["name"].as_str().unwrap());
        let mut own =
            findings.as_array().unwrap().iter().filter(|found| found["object"]["name"] == name);
        let error = own.find(|found| found["severity"] == "error");
        if error.is_some() == accepted.contains(&name) {
            let said = server.stderr.lines().find(|line| {
                [".", "\""].iter().any(|end| line.contains(&format!("\"{name}{end}")))
            });
            let template = package.split("---\n").find(|each| {
                each.contains(&format!("kind: {}\n", object["kind"].as_str().unwrap()))
            });
            let schema = template
                .and_then(|text| text.lines().find(|line| line.contains("openAPIV3Schema")));
            disagreements.push(format!(
                "{} {schema:?}\n  server: {said:?}\n  gatefold: {:?}",
                object["spec"],
                error.map(|found| &found["message"])
            ));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let share = accepted.len() * 100 / objects.len();
    assert!((20..=80).contains(&share), "{share}% were accepted, so one side is hardly tested");
    accepted
}

#[test]
fn gatefold_and_the_api_server_accept_the_same_schemas_and_parameters() {
    let cluster = Cluster::empty();
    let seed = std::env::var("SCHEMA_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut generator = Generator::new(seed);
    let mut schemas: Vec<_> =
        (0..SCHEMAS).map(|index| (format!("k{index}"), generator.schema())).collect();
    let templates = |schemas: &[(String, Value)]| {
        stream(schemas.iter().map(|(kind, schema)| template_with_schema(kind, &schema.to_string())))
    };
    let crds = |schemas: &[(String, Value)]| -> Vec<_> {
        schemas.iter().map(|(kind, schema)| crd(kind, schema)).collect()
    };
    let valid = agreed(&cluster, &crds(&schemas), &templates(&schemas));

    schemas.retain(|(kind, _)| valid.contains(kind));
    schemas.truncate(SERVED);
    cluster.pipe(stream(crds(&schemas)), "kubectl create -f -").ok();
    cluster.until("every CRD is served", || {
        cluster
            .run("kubectl api-resources --api-group constraints.gatekeeper.sh -o name")
            .stdout
            .lines()
            .count()
            == schemas.len()
    });
    let mut constraints = Vec::new();
    for (kind, schema) in &schemas {
        constraints.extend((0..VALUES).map(|index| {
            json!({
                "apiVersion": "constraints.gatekeeper.sh/v1beta1",
                "kind": kind,
                "metadata": {"name": format!("{kind}-{index}")},
                "spec": {"parameters": generator.value(schema)},
            })
        }));
    }
    agreed(&cluster, &constraints, &(templates(&schemas) + &stream(&constraints)));
}
