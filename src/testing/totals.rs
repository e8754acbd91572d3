//! What the verdicts on manifests come to.

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::Serialize;
use strum::EnumCount;

use super::manifests::{Judged, Manifests};
use super::suites::Outcome;
use crate::engine::judge::{Judgement, Step};
use crate::gatekeeper::action::Action;
use crate::gatekeeper::{Class, identity};
use crate::krm::{Object, ObjectId};

/// The one word for what becomes of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumCount)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Denied,
    Warned,
    Dryrun,
    /// A constraint has run on it, and none objects.
    Passed,
    Exempt,
    /// No constraint's `match` takes it in.
    Unmatched,
    Unjudged,
}

impl Fate {
    pub fn of(judgement: &Judgement<'_>) -> Self {
        match judgement.strongest() {
            Some(Action::Deny) => Self::Denied,
            Some(Action::Warn) => Self::Warned,
            Some(_) => Self::Dryrun,
            None if !judgement.unjudged.is_empty() => Self::Unjudged,
            None if judgement.is_exempt => Self::Exempt,
            None if judgement.matched.is_empty() => Self::Unmatched,
            None => Self::Passed,
        }
    }
}

#[derive(Default)]
pub struct Totals<'a> {
    pub objects: usize,
    by_fate: [usize; Fate::COUNT],
    /// How many objects lack a verdict, whatever else becomes of them.
    unjudged: usize,
    /// How many a constraint has run on.
    pub matched: usize,
    /// Known only where the judging is explained.
    pub mutated: usize,
    constraints: Vec<&'a Object<'a>>,
    /// Those that matched an object, or may have.
    met: HashSet<ObjectId<'a>>,
    /// How many constraints cannot run.
    refused: usize,
    /// Whether a part of the policy could not be read.
    is_partial: bool,
    /// Each constraint on Pods, with the first workload that it never met and their count.
    pub unexpanded: IndexMap<ObjectId<'a>, (&'a Object<'a>, &'a Object<'a>, usize)>,
}

impl<'a> Totals<'a> {
    pub fn new(manifests: &Manifests<'a>, refused: &[&'a Object<'a>], is_partial: bool) -> Self {
        Self {
            constraints: manifests.constraints().collect(),
            met: refused.iter().map(|each| identity(each)).collect(),
            refused: refused.len(),
            is_partial,
            ..Self::default()
        }
    }

    pub fn add(&mut self, Judged { object, judgement, .. }: &Judged<'a>) {
        self.objects += 1;
        self.by_fate[Fate::of(judgement) as usize] += 1;
        self.unjudged += usize::from(!judgement.unjudged.is_empty());
        self.matched += usize::from(!judgement.matched.is_empty());
        let own = judgement.trace.steps().iter();
        let mut own = own.take_while(|step| !matches!(step, Step::Generated { .. }));
        self.mutated += usize::from(own.any(|step| matches!(step, Step::Mutated { .. })));
        if self.met.len() < self.constraints.len() {
            let in_doubt = judgement.unjudged.iter().map(|(policy, _)| policy);
            let in_doubt = in_doubt.filter(|policy| Class::of(policy) == Class::Constraint);
            self.met.extend(judgement.matched.iter().chain(in_doubt).map(|each| identity(each)));
        }
        for constraint in &judgement.unexpanded {
            self.unexpanded.entry(identity(constraint)).or_insert((constraint, object, 0)).2 += 1;
        }
    }

    pub fn count(&self, fate: Fate) -> usize {
        if fate == Fate::Unjudged { self.unjudged } else { self.by_fate[fate as usize] }
    }

    /// How many constraints can run.
    pub fn constraints(&self) -> usize {
        self.constraints.len() - self.refused
    }

    /// The constraints that matched nothing.
    pub fn idle(&self) -> impl Iterator<Item = &'a Object<'a>> {
        self.constraints.iter().copied().filter(|each| !self.met.contains(&identity(each)))
    }

    pub fn outcome(&self) -> Outcome {
        match (self.count(Fate::Denied), self.unjudged + self.refused) {
            (0, 0) if !self.is_partial => Outcome::Passed,
            (0, _) => Outcome::Unjudged,
            _ => Outcome::Failed,
        }
    }
}
