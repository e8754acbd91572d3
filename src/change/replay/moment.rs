//! One state on the way from one revision to another.

use std::collections::BTreeSet;

use super::check::{Check, Checks, checks};
use crate::change::revision::Revision;
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::status::relies_on_vap;
use crate::live::ApiKind;

/// One end of the change.
pub struct End<'r> {
    pub revision: &'r Revision,
    pub checks: Checks<'r>,
}

impl<'r> End<'r> {
    pub fn new(revision: &'r Revision) -> Self {
        Self { revision, checks: checks(revision) }
    }
}

pub struct Moment<'r> {
    pub old: &'r End<'r>,
    pub new: &'r End<'r>,
    pub stored: &'r Revision,
    /// Those that are in force.
    pub checks: Checks<'r>,
    /// The kinds whose data is there.
    pub data: BTreeSet<ApiKind>,
}

impl<'r> Moment<'r> {
    /// A state that a sync has ended in, some time ago.
    pub fn at_rest([old, new]: &'r [End<'r>; 2], stored: &'r Revision) -> Self {
        Self { old, new, stored, checks: checks(stored), data: stored.synced() }
    }

    /// No controller waits for synced data, or for the binding of an admission policy.
    pub fn in_a_sync(ends: &'r [End<'r>; 2], stored: &'r Revision) -> Self {
        let mut moment = Self::at_rest(ends, stored);
        let (old, had) = (moment.old.revision, moment.old.revision.synced());
        moment.data.retain(|kind| had.contains(kind));
        moment.checks.retain(|id, check| {
            !relies_on_vap(&check.constraint.object)
                || old.get(id).is_some_and(|it| action::takes(&it.object, Action::Deny, Point::Vap))
        });
        moment
    }

    /// The end that this version of a check belongs to, and the other. `None` if it is of both or neither.
    pub fn ends_of(&self, check: &Check<'_>) -> Option<[&'r End<'r>; 2]> {
        let likeness = |end: &End<'_>| {
            let own = end.checks.get(check.id).filter(|it| it.has_spec_of(check));
            own.map(|it| it.has_code_of(check))
        };
        match likeness(self.old).cmp(&likeness(self.new)) {
            std::cmp::Ordering::Greater => Some([self.old, self.new]),
            std::cmp::Ordering::Less => Some([self.new, self.old]),
            std::cmp::Ordering::Equal => None,
        }
    }
}
