//! A controller as the owner of a package's objects.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use serde_json::Value;

use super::extent::{Extent, Site};
use super::syncs::{self, LiveSync, Syncs};
use crate::applier::{Controller, Holder, Record, SyncId, Tracking};
use crate::change::{Problem, Snapshot, trial};
use crate::cluster::{ApiError, Cause, Session, concurrently};
use crate::deploy::item::{Item, Items};
use crate::deploy::owner::Owner;
use crate::deploy::owner::duties::{Remarks, recorded_member};
use crate::deploy::{Origin, Plan};
use crate::finding::listing;
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;
use crate::live::{self, ApiKind, LiveId, text};

/// A sync that is known only by its marks is not taken for the package's if it has more than this
/// many other objects for each of the package's. It then more likely applies a whole repository.
const MOST_LEAVING_FOR_EACH: usize = 4;

pub struct Controlled<'c> {
    plan: &'c Plan<'c>,
    controller: &'static dyn Controller,
    syncs: Syncs,
    extents: RefCell<BTreeMap<SyncId, Extent>>,
    /// What a record lists and may not be read.
    hidden: RefCell<Vec<LiveId>>,
}

impl<'c> Controlled<'c> {
    pub async fn open(
        session: &Session<'_>,
        plan: &'c Plan<'c>,
        controller: &'static dyn Controller,
        (origin, items): (&Origin, &Items),
    ) -> Result<Self, ApiError> {
        let found = concurrently(items.values(), |item| session.get(&item.id)).await;
        let mut live = Vec::new();
        for (&ix, found) in items.keys().zip(found) {
            match found {
                Err(error) if matches!(error.cause, Cause::Forbidden | Cause::Invalid) => {}
                found => live.extend(found?.map(|object| (ix, object))),
            }
        }
        let syncs = syncs::find(session, plan, controller, live).await?;
        let extents = Site { plan, controller, origin }.extents(&syncs).into();
        Ok(Self { plan, controller, syncs, extents, hidden: RefCell::default() })
    }

    fn extent(&self, id: &SyncId) -> Extent {
        self.extents.borrow().get(id).cloned().unwrap_or(Extent::Other)
    }

    /// Those that apply the package, whether or not they apply more.
    fn appliers(&self) -> impl Iterator<Item = (&SyncId, &LiveSync)> {
        self.syncs.iter().filter(|(id, _)| self.extent(id) != Extent::Other)
    }

    /// The record of the sync that applies an object, or else of one that applies its stage.
    fn record_for(&self, ix: ObjectIx) -> Option<&Record> {
        let stage = self.plan.stage(ix);
        let closeness = |(_, sync): &(&SyncId, &LiveSync)| {
            let folders = sync.record.iter().flat_map(|it| it.folders.iter().flatten());
            let is_its_stage = folders.clone().any(|it| it.file_name() == <&str>::from(stage));
            (sync.marked.iter().any(|(own, _)| *own == ix), is_its_stage, sync.marked.len())
        };
        self.appliers().max_by_key(closeness)?.1.record.as_ref().ok()
    }

    /// The sync that has applied the object from this package.
    fn sync_of_member(&self, object: &Value) -> Option<(&SyncId, &LiveSync)> {
        let (id, sync) = self.syncs.get_key_value(&self.controller.sync_of(object)?)?;
        let is_from_here = match self.extent(id) {
            Extent::Whole | Extent::Assumed => true,
            Extent::Below(root) => {
                self.controller.file_of(object).is_some_and(|it| it.below(root.as_str()).is_some())
            }
            Extent::Unknown(_) | Extent::Other => false,
        };
        let is_listed = id.tracking != Tracking::Inventory
            || entries(sync).is_none_or(|all| all.contains(&LiveId::of(object)));
        (is_from_here && is_listed && !trial::is_temporary(object)).then_some((id, sync))
    }

    /// Gives up on the syncs that were assumed to be the package's, if it has too little of them.
    fn doubt_assumptions(&self, members: &[Value], staying: &BTreeSet<&LiveId>) {
        let is_assumed = |id: &SyncId| self.extent(id) == Extent::Assumed;
        let assumed: Vec<_> = self.syncs.iter().filter(|(id, _)| is_assumed(id)).collect();
        let own: usize = assumed.iter().map(|(_, sync)| sync.marked.len()).sum();
        let leaving = members.iter().filter(|it| {
            !staying.contains(&LiveId::of(it))
                && self.sync_of_member(it).is_some_and(|(id, _)| is_assumed(id))
        });
        if leaving.count() > MOST_LEAVING_FOR_EACH * own.max(1) {
            let why = "most of what it applies is not in this package, and nothing shows that it came from there";
            let doubted =
                assumed.iter().map(|(id, _)| ((*id).clone(), Extent::Unknown(why.to_owned())));
            self.extents.borrow_mut().extend(doubted);
        }
    }

    /// Policy that is live and not in the package, and that may have come from it.
    fn suspects(&self, items: &Items, live: &Snapshot, sync: Option<&SyncId>) -> String {
        let staying: BTreeSet<_> = items.values().map(|item| &item.id).collect();
        let is_suspect = |(id, object): &(&LiveId, &Value)| {
            id.class() == Class::Constraint
                && staying.contains(&LiveId::template(&id.kind.kind))
                && !staying.contains(id)
                && !trial::is_temporary(object)
                && self.controller.sync_of(object).as_ref() == sync
        };
        match listing(live.iter().filter(is_suspect).map(|(id, _)| id), "and") {
            none if none.is_empty() => none,
            some => format!(". Live under this package's templates, and not in it: {some}"),
        }
    }

    fn warnings_of(&self, item: &Item) -> Vec<String> {
        let (name, Some(live)) = (self.controller.name(), &item.live) else { return Vec::new() };
        let frozen = self.controller.leaves_alone(&item.desired, live);
        let frozen = frozen.map(|key| format!("{name} does not update it, because of {key}"));
        let sync = self.controller.sync_of(live).filter(|id| self.extent(id) == Extent::Other);
        let sync =
            sync.and_then(|id| self.syncs.get(&id)).filter(|_| item.class != Class::Namespace);
        let shared = sync.map(|LiveSync { title, .. }| {
            format!("{title} applies it from elsewhere, and can overwrite or prune it")
        });
        frozen.filter(|_| item.class.is_gatekeepers()).into_iter().chain(shared).collect()
    }
}

fn entries(sync: &LiveSync) -> Option<&Vec<LiveId>> {
    sync.record.as_ref().ok()?.entries.as_ref()
}

fn pairs(metadata: &Value, holder: Holder) -> impl Iterator<Item = (&String, &Value)> {
    metadata[<&str>::from(holder)].as_object().into_iter().flatten()
}

#[async_trait(?Send)]
impl Owner for Controlled<'_> {
    fn controller(&self) -> Option<&'static dyn Controller> {
        Some(self.controller)
    }

    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        self.controller.keep_annotations()
    }

    fn why_kept(&self, object: &Value) -> Option<String> {
        self.controller.why_kept(object).or_else(|| {
            let (_, sync) = self.sync_of_member(object)?;
            Some(format!("{} {}", sync.title, sync.record.as_ref().ok()?.spares_all?))
        })
    }

    /// A sync can be told to create its destination.
    fn creates_namespace(&self, name: &str) -> bool {
        self.controller.creates_namespaces()
            || self
                .appliers()
                .filter_map(|(_, it)| it.record.as_ref().ok())
                .any(|record| record.default_namespace.as_deref() == Some(name))
    }

    fn place(&self, items: &mut Items) {
        for (&ix, item) in items.iter_mut().filter(|(_, item)| item.id.namespace.is_some()) {
            let Some(record) = self.record_for(ix) else { continue };
            let is_unnamed = self.plan.graph.package[ix].namespace.is_empty();
            let default = record.default_namespace.as_ref().filter(|_| is_unnamed);
            if let Some(namespace) = record.forced_namespace.as_ref().or(default) {
                item.id.namespace = Some(namespace.clone());
                live::set(&mut item.desired, &["metadata", "namespace"], namespace.as_str());
            }
        }
    }

    async fn members(&self, session: &Session<'_>, items: &Items) -> Result<Vec<Value>, ApiError> {
        let staying: BTreeSet<_> = items.values().map(|item| &item.id).collect();
        let own = self.appliers().filter(|(id, _)| !matches!(self.extent(id), Extent::Unknown(_)));
        let listed: BTreeSet<_> = own.filter_map(|(_, sync)| entries(sync)).flatten().collect();
        let leaving: Vec<_> = listed.difference(&staying).collect();
        let found = concurrently(&leaving, |id| recorded_member(session, id)).await;
        let (mut members, mut hidden) = (Vec::new(), Vec::new());
        for (id, found) in leaving.into_iter().zip(found) {
            match found {
                Err(error) if error.cause == Cause::Forbidden => hidden.push((*id).clone()),
                found => members.extend(found?),
            }
        }
        self.hidden.replace(hidden);
        Ok(members)
    }

    fn settle(&self, mut members: Vec<Value>, items: &Items, live: &Snapshot) -> Vec<Value> {
        let recorded: BTreeSet<_> = members.iter().map(LiveId::of).collect();
        members.extend(live.iter().filter(|(id, _)| !recorded.contains(id)).map(|it| it.1.clone()));
        self.doubt_assumptions(&members, &items.values().map(|item| &item.id).collect());
        members.retain(|object| self.sync_of_member(object).is_some());
        members
    }

    /// With the marks that it has live, which the next sync writes again.
    fn mark(&self, items: &mut Items) -> Vec<Problem> {
        for (&ix, item) in items {
            let added = self.record_for(ix).map_or(&Value::Null, |record| &record.metadata);
            let live = item.live.as_ref().unwrap_or(&Value::Null);
            item.is_created_only = self.controller.leaves_alone(&item.desired, live).is_some();
            let sync = self.controller.sync_of(live);
            for holder in [Holder::Annotations, Holder::Labels] {
                let marks = pairs(&live["metadata"], holder).filter(|(key, value)| {
                    sync.as_ref()
                        .is_some_and(|it| self.controller.is_mark(holder, key, text(value), it))
                });
                for (key, value) in marks.chain(pairs(added, holder)) {
                    live::set(&mut item.desired, &["metadata", holder.into(), key], value.clone());
                }
            }
        }
        Vec::new()
    }

    fn remarks(&self, items: &Items, live: &Snapshot, unlisted: &[&ApiKind]) -> Remarks {
        let mut remarks = Remarks::default();
        for item in items.values() {
            remarks
                .warnings
                .extend(self.warnings_of(item).into_iter().map(|it| (item.id.clone(), it)));
        }
        let mut goes_by_marks = false;
        for (id, sync) in self.appliers() {
            let LiveSync { title, marked, record, .. } = sync;
            if let Extent::Unknown(why) = self.extent(id) {
                let suspects = self.suspects(items, live, Some(id));
                remarks.unsought.push(format!("in {title}: {why}{suspects}"));
                continue;
            } else if marked.is_empty() && record.is_err() {
                continue;
            }
            if entries(sync).is_none() {
                let why = record.as_ref().err().map_or("it lists nothing yet", String::as_str);
                remarks
                    .unsought
                    .push(format!("in {title}, of anything but Gatekeeper's kinds: {why}"));
                goes_by_marks = true;
            }
            let is_leaving = |(other, object): (&LiveId, &Value)| {
                self.sync_of_member(object).is_some_and(|(own, _)| own == id)
                    && items.values().all(|item| item.id != *other)
            };
            let has_leavers = live.iter().any(is_leaving)
                || entries(sync).is_some_and(|all| all.len() > marked.len());
            if self.extent(id) == Extent::Assumed && has_leavers {
                remarks.unconfirmed.push(format!(
                    "that {title} applies only this package: what it has from elsewhere shows as removed"
                ));
            }
            let Ok(record) = record else { continue };
            if !record.edits.is_empty() {
                let fields = listing(&record.edits, "and");
                remarks.unconfirmed.push(format!(
                    "that the changes are exact: {title} edits the objects by {fields}, which diff does not"
                ));
            }
            if record.is_suspended {
                remarks.unconfirmed.push(format!("that any of this happens: {title} is suspended"));
            }
        }
        if self.appliers().all(|(_, sync)| sync.marked.is_empty() && sync.record.is_err()) {
            let (name, suspects) = (self.controller.name(), self.suspects(items, live, None));
            remarks.unsought.push(format!(
                "nothing that is live of the package shows where {name} applies it from{suspects}"
            ));
        }
        let hidden = self.hidden.borrow();
        if !hidden.is_empty() {
            remarks
                .unsought
                .push(format!("of {}, which you may not read", listing(&*hidden, "and")));
        }
        if goes_by_marks && !unlisted.is_empty() {
            let kinds = listing(unlisted.iter().map(|it| &it.kind), "and");
            remarks.unsought.push(format!("of {kinds}, which you may not list"));
        }
        remarks
    }
}
