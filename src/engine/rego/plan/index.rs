//! Whether OPA indexes a comprehension. It does where each variable from outside is equated with
//! something inside, as `name` is in `[c | c := containers[_]; c.name == name]`.

use foldhash::HashSet;

use super::bindings::Bindings;
use super::goals::{Body, Goal, Part, Unit};
use crate::engine::rego::tree::Var;

/// The variables from outside, which would be the keys of the index.
pub struct Keys(HashSet<Var>);

impl Keys {
    /// `None` if there are none, or an inner comprehension uses one.
    pub fn of(body: &Body, outer: &Bindings) -> Option<Self> {
        let keys: HashSet<_> =
            body.own.iter().map(|it| it.var).filter(|it| outer.has(*it)).collect();
        let is_nested = body.units.iter().flat_map(|unit| &unit.goals).any(|goal| {
            matches!(goal, Goal::Collect(_, _, inner, _) if inner.mentions().any(|it| outer.has(it.var)))
        });
        (!keys.is_empty() && !is_nested).then_some(Self(keys))
    }

    pub fn are_all_in(&self, bindings: &Bindings) -> bool {
        self.0.iter().all(|key| bindings.has(*key))
    }

    /// Whether an index would turn a look-up in these goals into a loop. OPA then makes none.
    pub fn would_loop(&self, goals: &[Goal], bindings: &Bindings) -> bool {
        goals.iter().any(|goal| match goal {
            Goal::Read(_, _, keys) => (keys.iter().flat_map(Part::mentions))
                .any(|it| self.0.contains(&it.var) && !bindings.has(it.var)),
            Goal::Not(inner) => self.would_loop(inner, bindings),
            _ => false,
        })
    }
}

/// Whether it gives no variable a value, so that OPA's search for an index passes over it.
pub fn only_tests(unit: &Unit) -> bool {
    matches!(unit.goals.last(), Some(Goal::Test(_) | Goal::Not(_) | Goal::Every(..)))
}
