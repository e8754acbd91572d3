//! The record of one judging, step by step.

use serde_json::Value;

use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::action::Action;
use crate::gatekeeper::{Exemption, MatchField, Process};
use crate::krm::Object;
use crate::live::LiveId;
use crate::secrets::Message;

/// One that is off builds no step.
#[derive(Default)]
pub struct Trace<'a>(Option<Vec<Step<'a>>>);

pub enum Step<'a> {
    /// What the API server has made of a manifest before the mutators.
    Completed {
        written: Value,
        completed: Value,
    },
    Exempt(Process, Exemption<'a>),
    /// The steps that follow are about `object`.
    Generated {
        expansion: &'a Object<'a>,
        parent: LiveId,
        object: Value,
    },
    Mutated {
        mutator: &'a Object<'a>,
        before: Value,
        after: Value,
    },
    /// A policy has done nothing.
    Skipped(&'a Object<'a>, Skip),
    /// What a constraint's Rego has given to `print`. Its verdict follows.
    Printed {
        constraint: &'a Object<'a>,
        lines: Vec<Message>,
    },
    /// A constraint's code has run. With no messages, the object has passed.
    Evaluated {
        constraint: &'a Object<'a>,
        action: Action,
        messages: Vec<Message>,
        /// Whether it is the template's admission policy that has run, and not Gatekeeper.
        is_at_api_server: bool,
    },
    Unjudged(&'a Object<'a>, Obstacle),
}

impl<'a> Step<'a> {
    /// The policy whose verdict it gives.
    fn policy(&self) -> Option<&'a Object<'a>> {
        match *self {
            Self::Skipped(policy, _) | Self::Unjudged(policy, _) => Some(policy),
            Self::Evaluated { constraint, .. } => Some(constraint),
            _ => None,
        }
    }

    fn is_about(&self, policy: &Object<'a>) -> bool {
        self.policy().is_some_and(|own| std::ptr::eq(own, policy))
    }

    fn is_a_pass(&self) -> bool {
        matches!(self, Self::Evaluated { messages, .. } if messages.is_empty())
    }
}

/// Why a policy does nothing to an object.
#[derive(Clone)]
pub enum Skip {
    /// With what that field asks for.
    Match(MatchField, String),
    /// With the kinds that it lists.
    ApplyTo(String),
    /// Its template is for other operations.
    Operation,
    /// Its scoped actions are all for other enforcement points.
    EnforcementPoint,
    /// A mutator takes in the object, and has nothing to change.
    NoChange,
    /// A mutator disagrees with another about the shape of a path, which stops both.
    Conflict,
    /// Gatekeeper refuses the mutator or the expansion template.
    Invalid,
}

impl<'a> Trace<'a> {
    pub fn new(is_on: bool) -> Self {
        Self(is_on.then(Vec::new))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn steps(&self) -> &[Step<'a>] {
        self.0.as_deref().unwrap_or_default()
    }

    /// All that Rego has given to `print`.
    pub fn printed(&self) -> impl Iterator<Item = &Message> {
        self.steps().iter().flat_map(|step| match step {
            Step::Printed { lines, .. } => &lines[..],
            _ => &[],
        })
    }

    pub(super) fn note(&mut self, step: impl FnOnce() -> Step<'a>) {
        if let Some(steps) = &mut self.0 {
            steps.push(step());
        }
    }

    /// Takes over what another review of the original object has evaluated, in the place of its
    /// own steps for the same constraints.
    pub(super) fn adopt(&mut self, other: Self) {
        let Some(steps) = &mut self.0 else { return };
        for step in other.0.into_iter().flatten().filter(|it| !matches!(it, Step::Skipped(..))) {
            let end = steps.iter().position(|it| matches!(it, Step::Generated { .. }));
            let end = end.unwrap_or(steps.len());
            let own =
                steps[..end].iter().position(|it| step.policy().is_some_and(|p| it.is_about(p)));
            match own {
                Some(at) if step.is_a_pass() && !matches!(steps[at], Step::Skipped(..)) => {}
                Some(at) => steps[at] = step,
                None => steps.insert(end, step),
            }
        }
    }

    /// Says of a policy only that it is unjudged.
    pub(super) fn withdraw(&mut self, policy: &'a Object<'a>, why: &Obstacle) {
        let Some(steps) = &mut self.0 else { return };
        steps.retain(|it| !it.is_about(policy));
        let end = steps.iter().position(|it| matches!(it, Step::Generated { .. }));
        steps.insert(end.unwrap_or(steps.len()), Step::Unjudged(policy, why.clone()));
    }

    /// Forgets all but the first `count` steps.
    pub(super) fn rewind(&mut self, count: usize) {
        self.0.iter_mut().for_each(|steps| steps.truncate(count));
    }
}
