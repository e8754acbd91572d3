//! The constraints of a policy set, with what spares an object a look at each of them.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use foldhash::HashMap;

use super::constraint::Constraint;
use super::replicas::Replicas;
use crate::gatekeeper::{self, MatchIndex};
use crate::krm::{Object, ObjectId};

pub struct Constraints<'a> {
    all: Vec<Constraint<'a>>,
    /// Made on first use, and again after any change.
    index: OnceLock<Index<'a>>,
}

pub(super) struct Index<'a> {
    pub by_match: MatchIndex<'a>,
    by_id: HashMap<ObjectId<'a>, usize>,
    pub replicas: Replicas,
    /// Whether any of them may have an admission policy, and whether any reads `namespaceObject`.
    pub may_be_bound: bool,
    pub reads_namespace: bool,
}

impl<'a> Constraints<'a> {
    pub(super) fn index(&self) -> &Index<'a> {
        let all = self.all.iter();
        self.index.get_or_init(|| Index {
            by_match: MatchIndex::new(all.clone().map(|it| (&it.criteria, !it.has_open_match()))),
            by_id: (all.clone().enumerate().rev())
                .map(|(at, it)| (gatekeeper::identity(it.object), at))
                .collect(),
            replicas: Replicas::default(),
            may_be_bound: all.clone().any(|it| it.actions.may_be_bound()),
            reads_namespace: all.clone().any(|it| it.actions.reads_namespace),
        })
    }

    pub fn find(&self, constraint: &Object<'_>) -> Option<&Constraint<'a>> {
        let by_id: &HashMap<ObjectId<'_>, _> = &self.index().by_id;
        self.all.get(*by_id.get(&gatekeeper::identity(constraint))?)
    }
}

impl<'a> FromIterator<Constraint<'a>> for Constraints<'a> {
    fn from_iter<I: IntoIterator<Item = Constraint<'a>>>(all: I) -> Self {
        Self { all: all.into_iter().collect(), index: OnceLock::new() }
    }
}

impl<'a> Deref for Constraints<'a> {
    type Target = Vec<Constraint<'a>>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl DerefMut for Constraints<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.index.take();
        &mut self.all
    }
}
