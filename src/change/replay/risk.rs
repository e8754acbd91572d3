//! What a replay finds.

use crate::live::LiveId;
use crate::yaml::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An old constraint meets a new template.
    Misfit,
    /// A check ends before the one that takes it over is in force.
    Handover,
    /// A constraint is in force without its data, its exemption or its mutator.
    Unsupported,
    /// The sync does not end as the package says.
    Stall,
    /// The package itself keeps a constraint and drops its template.
    Orphan,
    /// The package itself keeps a constraint as it is, and changes its template under it.
    Stranded,
}

impl Cause {
    /// Whether it is a fault of the new revision, which no order of commits avoids.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Orphan | Self::Stranded)
    }
}

#[derive(Clone, Debug)]
pub struct Risk {
    pub cause: Cause,
    /// The object to point at, and the field in it.
    pub subject: LiveId,
    pub field: Path,
    /// The others that have a part in it.
    pub others: Vec<LiveId>,
    /// What would happen.
    pub text: String,
    /// Whether it rests on what an embedded engine makes of the code.
    pub is_by_engine: bool,
    /// Whether it is that a parameter changes its type.
    pub(super) is_of_a_type: bool,
}

impl Risk {
    pub(super) fn new(cause: Cause, subject: &LiveId, others: Vec<LiveId>, text: String) -> Self {
        let field = Path::of(&["metadata", "name"]);
        Self {
            cause,
            subject: subject.clone(),
            field,
            others,
            text,
            is_by_engine: false,
            is_of_a_type: false,
        }
    }

    pub(super) fn at(self, field: Path) -> Self {
        Self { field, ..self }
    }

    pub fn involved(&self) -> impl Iterator<Item = &LiveId> {
        [&self.subject].into_iter().chain(&self.others)
    }

    /// Whether `known` has this cause for all of its objects.
    pub(super) fn is_among(&self, known: &[Self]) -> bool {
        let alike = known.iter().filter(|it| it.cause == self.cause);
        self.involved().all(|id| alike.clone().any(|it| it.involved().any(|other| other == id)))
    }
}
