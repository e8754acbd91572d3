//! Finds the syncs that may apply a package, and reads their records.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::applier::{Controller, Record, SyncId, Tracking};
use crate::cluster::{ApiError, Cause, Selection, Session, concurrently};
use crate::config::Stages;
use crate::deploy::Plan;
use crate::graph::Role;
use crate::krm::ObjectIx;
use crate::live::{self, ApiKind, LiveId};

pub struct LiveSync {
    /// How a sentence names it.
    pub title: String,
    /// The package's objects that have its marks, each as it is live.
    pub marked: Vec<(ObjectIx, Value)>,
    /// Whether the package's own Flux file defines it.
    pub is_declared: bool,
    /// Or why it could not be read.
    pub record: Result<Record, String>,
}

pub type Syncs = BTreeMap<SyncId, LiveSync>;

/// `live` has what is live of the package.
pub async fn find(
    session: &Session<'_>,
    plan: &Plan<'_>,
    controller: &dyn Controller,
    live: Vec<(ObjectIx, Value)>,
) -> Result<Syncs, ApiError> {
    let mut marked = BTreeMap::<_, Vec<_>>::new();
    for (ix, object) in live {
        if let Some(id) = controller.sync_of(&object) {
            marked.entry(id).or_default().push((ix, object));
        }
    }
    let declared = plan.graph.with_role(Role::Flux).map(|(_, it)| it);
    let declared = declared.filter(|it| it.group_kind == controller.record_kind());
    let declared: Vec<_> =
        declared.map(|it| SyncId::with_inventory(it.namespace, it.name)).collect();
    let records = Records::open(session, controller).await?;
    // A stage that has lost its last object has marked nothing of the package.
    let mut others: Vec<_> = marked.keys().flat_map(other_stages).collect();
    others.extend(declared.iter().cloned());
    if plan.graph.config.flux_path.is_some() {
        others.extend(records.neighbours_of(marked.keys()).await?);
    }
    for id in others {
        marked.entry(id).or_default();
    }

    let found = concurrently(marked.keys(), |id| records.read(id)).await;
    let mut syncs = Syncs::new();
    for ((id, marked), record) in marked.into_iter().zip(found) {
        let namespace: String = id.namespace.iter().map(|name| format!("{name}/")).collect();
        let title = format!("{}/{namespace}{}", controller.record_kind().kind, id.name);
        let is_declared = declared.contains(&id);
        syncs.insert(id, LiveSync { title, marked, is_declared, record: record? });
    }
    Ok(syncs)
}

/// The syncs that `render` would have named along with this one.
pub fn other_stages(id: &SyncId) -> Vec<SyncId> {
    let stem = Stages::Three.iter().find_map(|stage| id.name.strip_suffix(&format!("-{stage}")));
    let stem = stem.filter(|_| id.tracking == Tracking::Inventory);
    let names =
        stem.into_iter().flat_map(|it| Stages::Three.iter().map(move |s| format!("{it}-{s}")));
    names.filter(|name| *name != id.name).map(|name| SyncId { name, ..id.clone() }).collect()
}

struct Records<'r> {
    session: &'r Session<'r>,
    controller: &'r dyn Controller,
    /// `None` if the cluster does not serve them, as when the controller runs in another.
    kind: Option<ApiKind>,
}

impl<'r> Records<'r> {
    async fn open(
        session: &'r Session<'r>,
        controller: &'r dyn Controller,
    ) -> Result<Self, ApiError> {
        let kind = controller.record_kind();
        let served = session.any_version(kind.group, kind.kind).await?;
        let kind = served.map(|found| ApiKind::new(found.api_version, found.kind));
        Ok(Self { session, controller, kind })
    }

    /// Empty where they may not be listed.
    async fn list(&self, namespace: Option<&str>) -> Result<Vec<Value>, ApiError> {
        let Some(kind) = &self.kind else { return Ok(Vec::new()) };
        match self.session.list(kind, Selection { namespace, labels: None }).await {
            Err(error) if error.cause == Cause::Forbidden => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// The syncs that read the same repository as one of `known`, from the same namespace.
    async fn neighbours_of(
        &self,
        known: impl Iterator<Item = &SyncId>,
    ) -> Result<Vec<SyncId>, ApiError> {
        let mut found = Vec::new();
        for id in known {
            let Some(namespace) = &id.namespace else { continue };
            let all = self.list(Some(namespace)).await?;
            let source = |record| self.controller.read(record).source;
            let own = all.iter().find(|it| live::name(it) == id.name).map(source);
            let same = all.iter().filter(|it| own.as_ref().is_some_and(|own| *own == source(it)));
            found.extend(same.map(|it| SyncId { name: live::name(it).to_owned(), ..id.clone() }));
        }
        Ok(found)
    }

    async fn read(&self, id: &SyncId) -> Result<Result<Record, String>, ApiError> {
        let Some(kind) = &self.kind else {
            return Ok(Err(format!("this cluster serves no {}", self.controller.record_kind())));
        };
        let namespace = id.namespace.as_deref().unwrap_or(self.controller.home());
        let usual: LiveId = kind.named(Some(namespace), &id.name);
        let why_not = match self.session.get(&usual).await {
            Ok(Some(record)) => return Ok(Ok(self.controller.read(&record))),
            Ok(None) => "it is not in this cluster",
            Err(error) if error.cause == Cause::Forbidden => "you may not read it",
            // A label can hold what is no name.
            Err(error) if error.cause == Cause::Invalid => "it is not in this cluster",
            Err(error) => return Err(error),
        };
        let mut elsewhere =
            if id.namespace.is_none() { self.list(None).await? } else { Vec::new() };
        elsewhere.retain(|record| live::name(record) == id.name);
        Ok(match &elsewhere[..] {
            [only] => Ok(self.controller.read(only)),
            _ => Err(why_not.to_owned()),
        })
    }
}
