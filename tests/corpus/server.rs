//! The real API server, with real CRDs, judges what gatefold writes.

use serde_json::{Map, Value, json};

use crate::support::cluster::Cluster;
use crate::support::manifests::{config_map, object, policy, stream};
use crate::support::{function, objects, repository};
use crate::texts;

fn cluster_with_crds() -> Cluster {
    let cluster = Cluster::empty();
    for (_, crds) in texts("corpus/crds") {
        cluster.apply(&crds).ok();
    }
    cluster.run("kubectl wait --for=condition=established crd --all").ok();
    cluster
}

#[test]
fn the_autopilot_stand_in_refuses_each_install_before_the_rewrite_only() {
    let cluster = Cluster::empty();
    cluster.apply(&object("v1", "Namespace", "gatekeeper-system")).ok();
    cluster.imitate_autopilot();
    for (_, install) in texts("corpus/install") {
        cluster.dry_run(&install).exits(1).says("Autopilot restricts");
        for flags in ["", "--webhooks strict --normalize"] {
            cluster.dry_run(&function(&install, flags).ok().stdout).ok();
        }
    }
}

#[test]
fn the_flux_objects_and_the_example_application_pass_strict_validation() {
    let cluster = cluster_with_crds();
    cluster.shell("kubectl create namespace flux-system; kubectl create namespace argocd").ok();
    cluster.write("policy.yaml", stream(&[&policy(), &config_map("governed")]));
    cluster.run("gatefold render . --applier flux --flux-path policy").ok();
    let application =
        std::fs::read_to_string(repository().join("examples/argocd/application.yaml")).unwrap();
    for manifests in [cluster.read("flux.yaml"), application] {
        cluster.dry_run(&manifests).ok();
        cluster.dry_run(&manifests.replace("prune:", "prunes:")).exits(1).says("prunes");
    }
}

#[test]
fn a_dry_run_changes_no_normalised_gateway_api_spec() {
    let cluster = cluster_with_crds();
    let specs = |objects: Vec<Value>| {
        objects.into_iter().map(|mut object| object["spec"].take()).collect::<Vec<_>>()
    };
    let written = include_str!("gateway-api.yaml");
    let normalised = function(written, "--normalize").ok();
    assert_ne!(specs(normalised.objects()), specs(objects(written)));
    for input in [written, &normalised.stdout] {
        assert_eq!(specs(cluster.dry_run(input).ok().objects()), specs(normalised.objects()));
    }
}

/// An instance with every mapping and list of `schema` down to `depth`, and no scalar.
fn skeleton(schema: &Value, depth: usize) -> Option<Value> {
    if let Some(items) = schema.get("items") {
        return Some(json!([skeleton(items, depth)?]));
    }
    let properties = schema.get("properties")?.as_object()?.iter().filter(|_| depth > 0);
    Some(
        properties
            .filter_map(|(name, inner)| Some((name.clone(), skeleton(inner, depth - 1)?)))
            .collect::<Map<_, _>>()
            .into(),
    )
}

fn apply_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| apply_defaults(item, &schema["items"]))
        }
        Value::Object(map) => {
            for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = inner.get("default") {
                    map.entry(name).or_insert(default.clone());
                }
                map.get_mut(name).into_iter().for_each(|field| apply_defaults(field, inner));
            }
        }
        _ => {}
    }
}

/// A valid manifest cannot reach every default at once, so this walks the CRDs' own schemas.
#[test]
fn every_default_of_the_gateway_api_crds_is_written_out() {
    let crds: Vec<_> = texts("corpus/crds")
        .into_iter()
        .filter(|(name, _)| name.starts_with("gateway"))
        .flat_map(|(_, text)| objects(&text))
        .collect();
    assert_eq!(crds.len(), 6);
    for crd in crds {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        for depth in 0..9 {
            let mut spec = skeleton(schema, depth).unwrap();
            let manifest = object(
                "gateway.networking.k8s.io/v1",
                crd["spec"]["names"]["kind"].as_str().unwrap(),
                "x",
            ) + &format!("spec: {spec}\n");
            apply_defaults(&mut spec, schema);
            assert_eq!(function(&manifest, "--normalize").ok().objects()[0]["spec"], spec);
        }
    }
}
