//! Asks for the permissions that the writes of a run will use, and that no dry run has tried.

use std::collections::BTreeMap;

use crate::change::{Action, Problem, Snapshot, Write, trial};
use crate::cluster::{Permission, Session, Verb, concurrently, fields};
use crate::deploy::item::Item;
use crate::gatekeeper::Class;
use crate::live::LiveId;

/// Each permission, with what to do if it is missing.
pub struct Needs<'n> {
    session: &'n Session<'n>,
    all: BTreeMap<Permission, &'static str>,
}

const GRANT: &str = "have the right granted";
const FOR_TRIAL: &str =
    "a trial needs it, for objects and kinds with random names; have it granted, or give --direct";
const ON_TEMPORARY: [Verb; 4] = [Verb::List, Verb::Create, Verb::Patch, Verb::Delete];

/// `None` if the kind's plural is not known yet.
fn permission(session: &Session<'_>, id: &LiveId, verb: Verb) -> Option<Permission> {
    let resource = match session.known(&id.kind) {
        Some(endpoint) => endpoint.plural,
        None => (id.class() == Class::Constraint).then(|| id.kind.kind.to_lowercase())?,
    };
    let name = (verb != Verb::List).then(|| id.name.clone());
    let (group, namespace) = (id.kind.group_kind().group.to_owned(), id.namespace.clone());
    Some(Permission { group, resource, namespace, name, verb })
}

pub async fn has_all(session: &Session<'_>, id: &LiveId, verbs: &[Verb]) -> bool {
    let all: Vec<_> = verbs.iter().filter_map(|&verb| permission(session, id, verb)).collect();
    concurrently(&all, |each| session.may(each)).await.into_iter().all(|may| may)
}

/// A deploy can do without the probe for synced data.
pub async fn allow_probe(session: &Session<'_>, writes: &[Write], live: &Snapshot) -> bool {
    let mut needs = Needs { session, all: BTreeMap::new() };
    let probes = writes.iter().filter(|write| matches!(write.action, Action::Probe(_)));
    probes.for_each(|write| needs.add_temporary(&write.id, writes, live, &ON_TEMPORARY));
    needs.missing().await.is_empty()
}

impl<'n> Needs<'n> {
    pub fn of_writes(session: &'n Session<'n>, writes: &[Write], live: &Snapshot) -> Self {
        let mut needs = Self { session, all: BTreeMap::new() };
        for Write { id, action } in writes {
            let stored = live.get(id);
            let is_adopted =
                || stored.is_some_and(|it| fields::adopted(session.manager, it).is_some());
            match action {
                Action::Apply | Action::Widen(_) if is_adopted() => needs.add(id, &[Verb::Get]),
                Action::Apply | Action::Widen(_) | Action::Probe(_) => {}
                Action::Replace => needs.add(id, &[Verb::Get, Verb::Update, Verb::Patch]),
                Action::Copy(..) => needs.add_temporary(id, writes, live, &ON_TEMPORARY),
                Action::Pause if stored.is_some_and(trial::is_temporary) => {
                    needs.add_temporary(id, writes, live, &[Verb::Get, Verb::Patch]);
                }
                Action::Pause => needs.add(id, &[Verb::Get, Verb::Patch]),
                Action::Delete if stored.is_some_and(trial::is_temporary) => {
                    needs.add_temporary(id, writes, live, &[Verb::Delete]);
                }
                // What this run makes, it is known to be allowed to delete.
                Action::Delete if stored.is_none() => {}
                Action::Delete => needs.add_deletion(id),
            }
        }
        needs
    }

    fn add(&mut self, id: &LiveId, verbs: &[Verb]) {
        let all = verbs.iter().filter_map(|&verb| permission(self.session, id, verb));
        self.all.extend(all.map(|each| (each, GRANT)));
    }

    pub fn add_deletion(&mut self, id: &LiveId) {
        self.add(id, &[Verb::Delete]);
    }

    /// For an object that no dry run could judge.
    pub fn add_untried(&mut self, item: &Item) {
        self.add(&item.id, &[Verb::Patch]);
        self.add(&item.id, if item.live.is_none() { &[Verb::Create] } else { &[] });
        self.add(&item.id, if item.class.is_policy() { &[Verb::List] } else { &[] });
    }

    /// No role can name a temporary object, or a temporary kind.
    fn add_temporary(&mut self, id: &LiveId, writes: &[Write], live: &Snapshot, verbs: &[Verb]) {
        let template = LiveId::template(&id.kind.kind);
        let is_made = |write: &Write| {
            write.id == template && matches!(write.action, Action::Copy(..) | Action::Probe(_))
        };
        let has_temporary_kind =
            writes.iter().any(is_made) || live.get(&template).is_some_and(trial::is_temporary);
        for found in verbs.iter().filter_map(|&verb| permission(self.session, id, verb)) {
            let resource = if has_temporary_kind { "*".to_owned() } else { found.resource };
            self.all.insert(Permission { resource, name: None, ..found }, FOR_TRIAL);
        }
    }

    pub async fn missing(self) -> Vec<Problem> {
        let any = || "*".to_owned();
        let everything = Permission {
            group: any(),
            resource: any(),
            namespace: None,
            name: None,
            verb: Verb::Any,
        };
        // One question settles it for an administrator.
        if self.all.is_empty() || self.session.may(&everything).await {
            return Vec::new();
        }
        let answers = concurrently(self.all.keys(), |each| self.session.may(each)).await;
        let missing = self.all.iter().zip(answers).filter(|(_, may)| !may);
        let problem = |((permission, help), _): ((&Permission, &&'static str), _)| {
            let Permission { group, resource, namespace, verb, .. } = permission;
            let place: String =
                namespace.iter().map(|name| format!(" in the namespace {name}")).collect();
            let subject =
                if group.is_empty() { resource.clone() } else { format!("{resource}.{group}") };
            Problem::new(
                subject,
                format!("you lack the right to {verb} it{place} (forbidden)"),
                *help,
            )
        };
        missing.map(problem).collect()
    }
}
