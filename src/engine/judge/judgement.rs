//! What the policies make of one object.

use super::trace::{Step, Trace};
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::action::Action;
use crate::krm::Object;
use crate::secrets::Message;

#[derive(Default)]
pub struct Judgement<'a> {
    pub violations: Vec<Violation<'a>>,
    /// Each policy that gave no verdict.
    pub unjudged: Vec<(&'a Object<'a>, Obstacle)>,
    /// Whether Gatekeeper's webhook or its Config keeps it from every policy.
    pub is_exempt: bool,
    /// The constraints whose `match` took in the object, or one that it generates.
    pub matched: Vec<&'a Object<'a>>,
    /// The constraints that would take in this workload's Pods, which nothing generates from it.
    pub unexpanded: Vec<&'a Object<'a>>,
    pub trace: Trace<'a>,
}

pub struct Violation<'a> {
    pub constraint: &'a Object<'a>,
    pub action: Action,
    pub message: Message,
}

impl<'a> Judgement<'a> {
    pub fn strongest(&self) -> Option<Action> {
        let is_taken = |action: &Action| self.violations.iter().any(|each| each.action == *action);
        Action::STRONGEST_FIRST.into_iter().find(is_taken)
    }

    /// How long each of its lists is.
    pub(super) fn mark(&self) -> [usize; 4] {
        [self.violations.len(), self.unjudged.len(), self.matched.len(), self.trace.steps().len()]
    }

    pub(super) fn rewind(&mut self, [violations, unjudged, matched, steps]: [usize; 4]) {
        self.violations.truncate(violations);
        self.unjudged.truncate(unjudged);
        self.matched.truncate(matched);
        self.trace.rewind(steps);
    }

    pub(super) fn leave_unjudged(&mut self, policy: &'a Object<'a>, obstacle: Obstacle) {
        self.trace.note(|| Step::Unjudged(policy, obstacle.clone()));
        self.unjudged.push((policy, obstacle));
    }

    /// Makes denials that are in doubt unjudged.
    pub fn withdraw(&mut self, is_in_doubt: impl Fn(&Object<'_>) -> bool, why: &str) {
        let is_withdrawn =
            |each: &mut Violation<'_>| each.action == Action::Deny && is_in_doubt(each.constraint);
        let withdrawn = self.violations.extract_if(.., is_withdrawn);
        self.unjudged
            .extend(withdrawn.map(|each| (each.constraint, Obstacle::Unsupported(why.into()))));
    }
}
