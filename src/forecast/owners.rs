//! Finds the workload that an object belongs to: for a Pod, its Deployment and not its ReplicaSet.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::cluster::{Session, concurrently};
use crate::live::{ApiKind, LiveId, items, text};

/// The controllers that other controllers make.
const GO_BETWEENS: [&str; 3] = ["Job", "ReplicaSet", "ReplicationController"];

pub fn controller_of(object: &Value) -> Option<LiveId> {
    let owners = items(&object["metadata"]["ownerReferences"]);
    let owner = owners.iter().find(|owner| owner["controller"] == true).or(owners.first())?;
    let kind = ApiKind::new(text(&owner["apiVersion"]), text(&owner["kind"]));
    let is_cluster_scoped = crate::krm::builtin::is_cluster_scoped(kind.group_kind());
    let namespace = object["metadata"]["namespace"].as_str().filter(|_| !is_cluster_scoped);
    Some(kind.named(namespace, text(&owner["name"])))
}

/// The owner of each go-between among `controllers`. One that cannot be read has none.
pub async fn owners_of<'c>(
    session: &Session<'_>,
    controllers: impl Iterator<Item = &'c LiveId>,
) -> HashMap<&'c LiveId, LiveId> {
    let between: HashSet<_> =
        controllers.filter(|id| GO_BETWEENS.contains(&&*id.kind.kind)).collect();
    let owners =
        concurrently(between, async |id| Some((id, controller_of(&session.get(id).await.ok()??)?)));
    owners.await.into_iter().flatten().collect()
}
