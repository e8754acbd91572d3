//! Every violation of an audit. The counts are held, and the violations wait in temporary files.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use crate::forecast::Offence;
use crate::gatekeeper::action::Action;
use crate::live::{ApiKind, LiveId};
use crate::operations::Offenders;
use crate::report::diagnostic::ObjectRef;
use crate::report::sorter::Sorter;

const MOST_HELD: usize = 10_000;

/// The place of an action in [`Action::STRONGEST_FIRST`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank(usize);

impl Rank {
    fn of(action: Action) -> Self {
        Self(Action::STRONGEST_FIRST.iter().filter(|other| action.is_weaker_than(**other)).count())
    }

    pub fn action(self) -> Action {
        Action::STRONGEST_FIRST.get(self.0).copied().unwrap_or(Action::Dryrun)
    }
}

/// An identity as it is sorted and stored: kind, namespace, name and apiVersion.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key(String, Option<String>, String, String);

impl Key {
    pub fn of(id: &LiveId) -> Self {
        Self(
            id.kind.kind.clone(),
            id.namespace.clone(),
            id.name.clone(),
            id.kind.api_version.clone(),
        )
    }

    pub fn reference(&self) -> ObjectRef<String> {
        ObjectRef::of_parts([&self.3, &self.0, &self.2, self.1.as_deref().unwrap_or_default()])
            .into_owned()
    }

    pub fn id(&self) -> LiveId {
        ApiKind::new(&self.3, &self.0).named(self.1.as_deref(), &self.2)
    }
}

/// All that one constraint has against one object. The order of the fields is that of the report.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Record {
    pub group: (Rank, Key),
    pub namespace: Option<String>,
    pub workload: Key,
    pub object: Key,
    pub messages: Vec<String>,
}

/// Objects, by the strongest action against each.
pub(super) type ByAction = BTreeMap<Rank, usize>;

#[derive(Default)]
pub(super) struct Group {
    pub violations: usize,
    /// The objects in each namespace.
    pub namespaces: BTreeMap<Option<String>, usize>,
}

impl Group {
    pub fn objects(&self) -> usize {
        self.namespaces.values().sum()
    }
}

#[derive(Default)]
pub(super) struct Counts {
    /// By action and constraint. An expansion template can give one constraint a second action.
    pub groups: BTreeMap<(Rank, Key), Group>,
    pub namespaces: BTreeMap<Option<String>, ByAction>,
}

impl Counts {
    /// How many objects have this as the strongest action against them.
    pub fn objects(&self, action: Action) -> usize {
        self.namespaces.values().filter_map(|counts| counts.get(&Rank::of(action))).sum()
    }
}

pub struct Ledger {
    pub(super) counts: Counts,
    records: io::Result<Sorter<Record>>,
}

impl Default for Ledger {
    fn default() -> Self {
        Self { counts: Counts::default(), records: Ok(Sorter::new(MOST_HELD)) }
    }
}

impl Offenders for Ledger {
    fn add(&mut self, object: &LiveId, workload: &LiveId, offences: Vec<Offence>) {
        let namespace = &object.namespace;
        if let Some(strongest) = offences.iter().map(|each| Rank::of(each.action)).min() {
            let counts = self.counts.namespaces.entry(namespace.clone()).or_default();
            *counts.entry(strongest).or_default() += 1;
        }
        for Offence { constraint, action, messages } in offences {
            let group = (Rank::of(action), Key::of(&constraint));
            let counts = self.counts.groups.entry(group.clone()).or_default();
            counts.violations += messages.len();
            *counts.namespaces.entry(namespace.clone()).or_default() += 1;
            let (workload, object) = (Key::of(workload), Key::of(object));
            let record = Record { group, namespace: namespace.clone(), workload, object, messages };
            if let Ok(Err(error)) = self.records.as_mut().map(|sorter| sorter.add(record)) {
                self.records = Err(error);
            }
        }
    }
}

impl Ledger {
    pub(super) fn open(self) -> io::Result<(Counts, impl Iterator<Item = io::Result<Record>>)> {
        Ok((self.counts, self.records?.sorted()?))
    }
}
