//! Stand-ins for kpt and Helm 4: each applies all that it is given, records it and prunes.

use serde_json::{Value, json};

use super::fields;
use super::world::World;
use crate::cluster::{ApiError, Request};
use crate::live::{self, ApiKind, LiveId, items, text};
use crate::yaml::Tree;

fn prune(world: &mut World, former: Vec<LiveId>, kept: &[Value]) {
    former
        .iter()
        .filter(|id| !kept.iter().any(|it| LiveId::of(it) == **id))
        .for_each(|id| world.delete(id));
}

/// The first of the manifests is the inventory.
pub fn kpt(world: &mut World, manifests: &str) -> Result<(), ApiError> {
    let tree = Tree::parse(manifests.to_owned()).ok().unwrap();
    let mut objects: Vec<_> = tree.documents().map(|it| it.root().to_json()).collect();
    let mut inventory = objects.remove(0);
    for object in &objects {
        let (id, mut desired) = (LiveId::of(object), object.clone());
        let source =
            objects.iter().find(|it| it["kind"] == "ConfigMap" && live::name(it) == id.name);
        if let Some(source) = source.filter(|_| !object["spec"].is_null()) {
            let filled =
                object["spec"].to_string().replace("${first}", text(&source["data"]["first"]));
            desired["spec"] = serde_json::from_str(&filled).unwrap();
        }
        desired["metadata"]["annotations"]["config.k8s.io/owning-inventory"] = "test".into();
        let stored = world.read(&id);
        let before = stored.clone().unwrap_or_default();
        let new =
            fields::updated(&before, fields::applied_by_client(&before, &desired), "kubectl", "");
        world.write(&id, stored.as_ref(), new, false)?;
    }
    let id = LiveId::of(&inventory);
    let listed = |entry: &Value| {
        ApiKind::new(text(&entry["apiVersion"]), text(&entry["kind"]))
            .named(entry["namespace"].as_str(), text(&entry["name"]))
    };
    let former = world
        .objects
        .get(&id)
        .map(|it| items(&it["spec"]["resources"]).iter().map(listed).collect());
    prune(world, former.unwrap_or_default(), &objects);
    let entries = objects.iter().map(LiveId::of).map(|id| {
        json!({"apiVersion": id.kind.api_version, "group": id.kind.group_kind().group, "kind": id.kind.kind, "namespace": id.namespace, "name": id.name})
    });
    inventory["spec"]["resources"] = entries.collect();
    world.objects.insert(id, inventory);
    Ok(())
}

pub fn helm_status(world: &World) -> Option<String> {
    let documents = world.revision.as_ref()?.iter().map(Value::to_string);
    let manifest = documents.collect::<Vec<_>>().join("\n---\n");
    Some(
        json!({"info": {"status": "deployed"}, "apply_method": "ssa", "manifest": manifest})
            .to_string(),
    )
}

pub fn helm_upgrade(world: &mut World, chart: &[Value], force: bool) -> Result<(), ApiError> {
    for object in chart {
        let mut object = object.clone();
        object["metadata"]["labels"]["app.kubernetes.io/managed-by"] = "Helm".into();
        object["metadata"]["annotations"]["meta.helm.sh/release-name"] = "policy".into();
        object["metadata"]["annotations"]["meta.helm.sh/release-namespace"] = "default".into();
        world.call(
            &LiveId::of(&object),
            Request::Apply { object: &object, manager: "helm", force, is_dry_run: false },
        )?;
    }
    let former = world.revision.replace(chart.to_vec()).unwrap_or_default();
    prune(world, former.iter().map(LiveId::of).collect(), chart);
    Ok(())
}
