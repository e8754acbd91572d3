//! Reads a snapshot of the live policy around a package.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use crate::change::{Snapshot, Stored, trial};
use crate::cluster::{ApiError, Cause, Selection, Session, Waiter, concurrently, fields};
use crate::gatekeeper::{self, Class};
use crate::live::{self, ApiKind, LiveId};

/// How long a schema change counts as recent: with room for Gatekeeper's delay, and for clocks that differ.
const RECENTLY: Duration = Duration::from_secs(15);

pub struct Observer<'o> {
    session: &'o Session<'o>,
    waiter: &'o Waiter<'o>,
    /// What the package and its record hold of Gatekeeper's kinds.
    own: BTreeSet<LiveId>,
    kinds: BTreeSet<ApiKind>,
    /// Whether it reads every kind of policy, and not only those around the package.
    is_wide: bool,
    /// The kinds that may not be listed, each with the refusal.
    pub hidden: BTreeMap<ApiKind, ApiError>,
}

impl<'o> Observer<'o> {
    pub fn new<'i>(
        session: &'o Session<'o>,
        waiter: &'o Waiter<'o>,
        objects: impl Iterator<Item = &'i Value>,
        is_wide: bool,
    ) -> Self {
        let (mut own, mut kinds) = (BTreeSet::new(), BTreeSet::new());
        for (id, object) in objects.map(|object| (LiveId::of(object), object)) {
            if id.class() == Class::Template {
                kinds.insert(ApiKind::constraints(live::defined_kind(object)));
            }
            if id.class().is_gatekeepers() {
                kinds.extend([id.kind.clone(), ApiKind::templates()]);
                own.insert(id);
            }
        }
        Self { session, waiter, own, kinds, is_wide, hidden: BTreeMap::new() }
    }

    pub async fn read(&mut self) -> Result<Snapshot, ApiError> {
        let mut objects = BTreeMap::new();
        let mut listed = BTreeSet::new();
        // What is read can call for more: a trial's kinds, or all the rest that a trial may have touched.
        loop {
            self.learn_kinds(&objects).await?;
            let kinds: Vec<_> = self.kinds.difference(&listed).cloned().collect();
            if kinds.is_empty() {
                break;
            }
            let lists = concurrently(&kinds, |kind| self.list(kind)).await;
            for (kind, list) in kinds.into_iter().zip(lists) {
                match list {
                    Err(error) if error.cause == Cause::Forbidden => {
                        self.hidden.insert(kind.clone(), error);
                    }
                    list => self.take(list?, &mut objects),
                }
                listed.insert(kind);
            }
        }
        let is_judged = |(id, object): &(&LiveId, &Value)| {
            id.class() == Class::Template
                || self.own.contains(id)
                || trial::is_temporary(object)
                || trial::is_paused(object)
        };
        let judged = objects.iter().filter(is_judged);
        let in_force = self.waiter.are_in_force(judged.clone()).await;
        let in_force: BTreeSet<_> =
            judged.zip(in_force).filter(|(_, is)| *is).map(|((id, _), _)| id.clone()).collect();
        let stored = objects.into_iter().map(|(id, object)| {
            let is_in_force = in_force.contains(&id);
            (id, Stored { object, is_in_force, is_newer_than_schema: false })
        });
        Ok(Snapshot { objects: stored.collect(), ..Snapshot::default() })
    }

    /// An object of the package counts in the version that the package has it in.
    fn take(&self, list: Vec<Value>, objects: &mut BTreeMap<LiveId, Value>) {
        for object in list {
            let id = LiveId::of(&object);
            let is_wanted = match self.own.get(&id) {
                Some(own) => own.kind == id.kind,
                None => !live::is_being_deleted(&object),
            };
            if is_wanted {
                objects.insert(id, object);
            }
        }
    }

    /// Waiting for policy needs the right to list it anyway. A setting may be read by its name.
    async fn list(&self, kind: &ApiKind) -> Result<Vec<Value>, ApiError> {
        let own: Vec<_> = self.own.iter().filter(|id| id.kind == *kind).collect();
        match self.session.list(kind, Selection::default()).await {
            Err(error)
                if error.cause == Cause::Forbidden
                    && own.first().is_some_and(|id| id.class() == Class::Setting) =>
            {
                let found = concurrently(own, |id| self.session.get(id)).await;
                found.into_iter().filter_map(Result::transpose).collect()
            }
            list => list,
        }
    }

    async fn learn_kinds(&mut self, objects: &BTreeMap<LiveId, Value>) -> Result<(), ApiError> {
        self.is_wide |= objects.values().any(|it| trial::is_temporary(it) || trial::is_paused(it));
        let has_mutators = self.own.iter().any(|id| id.class() == Class::Mutator);
        let fixed = gatekeeper::RESOURCES.iter().map(|known| known.group_kind).filter(|kind| {
            (self.is_wide || (has_mutators && Class::of_kind(*kind) == Class::Mutator))
                && !self.kinds.iter().any(|known| known.group_kind() == *kind)
        });
        let found = concurrently(fixed, |kind| self.session.any_version(kind.group, kind.kind));
        for endpoint in found.await {
            self.kinds.extend(endpoint?.map(|found| ApiKind::new(found.api_version, found.kind)));
        }
        if self.is_wide {
            let templates = objects.iter().filter(|(id, _)| id.class() == Class::Template);
            self.kinds
                .extend(templates.map(|(_, it)| ApiKind::constraints(live::defined_kind(it))));
        }
        Ok(())
    }
}

/// Whether someone may have given a live template a new schema so lately that the old one still acts.
pub fn may_have_new_schema(session: &Session<'_>, template: &Value) -> bool {
    template["metadata"]["generation"] != 1 && was_written_within(session, template, RECENTLY)
}

pub fn was_written_within(session: &Session<'_>, object: &Value, time: Duration) -> bool {
    let age = |written| session.api.now().duration_since(written).unwrap_or_default();
    fields::last_write(object).is_some_and(|written| age(written) < time)
}
