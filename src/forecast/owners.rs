//! Finds the workload that an object belongs to: for a Pod, its Deployment and not its ReplicaSet.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::cluster::{Session, concurrently};
use crate::live::{ApiKind, LiveId, items, text};

/// The controllers that other controllers make.
const GO_BETWEENS: [&str; 3] = ["Job", "ReplicaSet", "ReplicationController"];

fn controller_of(object: &Value) -> Option<LiveId> {
    let owners = items(&object["metadata"]["ownerReferences"]);
    let owner = owners.iter().find(|owner| owner["controller"] == true).or(owners.first())?;
    let kind = ApiKind::new(text(&owner["apiVersion"]), text(&owner["kind"]));
    let is_cluster_scoped = crate::krm::builtin::is_cluster_scoped(kind.group_kind());
    let namespace = object["metadata"]["namespace"].as_str().filter(|_| !is_cluster_scoped);
    Some(kind.named(namespace, text(&owner["name"])))
}

/// The topmost owner of each object, or else the object itself. A go-between that cannot be read
/// is taken to have none.
pub async fn workloads_of(session: &Session<'_>, objects: &[&Value]) -> Vec<LiveId> {
    let controllers: Vec<_> = objects.iter().map(|object| controller_of(object)).collect();
    let between: HashSet<_> =
        controllers.iter().flatten().filter(|id| GO_BETWEENS.contains(&&*id.kind.kind)).collect();
    // Judging the page may have used up the time that it had to arrive in.
    session.allow(session.timeout);
    let owners =
        concurrently(between, async |id| Some((id, controller_of(&session.get(id).await.ok()??)?)));
    let owners: HashMap<_, _> = owners.await.into_iter().flatten().collect();
    let workloads = objects.iter().zip(&controllers).map(|(object, controller)| match controller {
        Some(id) => owners.get(id).unwrap_or(id).clone(),
        None => LiveId::of(object),
    });
    workloads.collect()
}
