//! The variables of a body, and what OPA makes of a statement whose comprehension shares one.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::bindings::Bindings;
use super::goals::{Body, Goal, Mention, Part, Unit};
use crate::engine::rego::tree::Var;

pub struct Own {
    /// Those that it uses outside its closures.
    pub all: HashSet<Var>,
    /// Those that it mentions in one place only.
    once: Rc<HashSet<Var>>,
    /// For the result of a comprehension, the variables in it that this body binds.
    shared: HashMap<Var, Vec<Mention>>,
}

impl Own {
    pub fn of(body: &Body, outer: &Bindings) -> Self {
        let all: HashSet<_> = body.own.iter().map(|mention| mention.var).collect();
        let (mut seen, mut once) = (HashSet::default(), all.clone());
        body.mentions().filter(|it| !seen.insert(it.var)).for_each(|it| _ = once.remove(&it.var));
        let arguments: HashSet<_> = variables(&body.arguments).collect();
        let is_bound_here = |Mention { var, .. }: &Mention| {
            all.contains(var) && !outer.has(*var) && !arguments.contains(var)
        };
        let goals = body.units.iter().flat_map(|unit| &unit.goals);
        let shared = goals.filter_map(|goal| match goal {
            Goal::Collect(result, _, inner, _) => {
                Some((*result, inner.mentions().copied().filter(is_bound_here).collect()))
            }
            _ => None,
        });
        Self { shared: shared.collect(), once: once.into(), all }
    }

    fn shared_in(&self, unit: &Unit) -> Vec<Mention> {
        let taken = unit.goals.iter().flat_map(Goal::taken);
        taken.filter_map(|it| self.shared.get(&it.var)).flatten().copied().collect()
    }

    /// There OPA checks no other variable, and misses one only in a later statement.
    pub fn overlooked_in(&self, unit: &Unit) -> Rc<HashSet<Var>> {
        if self.shared_in(unit).is_empty() { Rc::default() } else { self.once.clone() }
    }

    /// A test whose keys are just what it shares waits for itself, even if those have values.
    pub fn deadlock_in(&self, unit: &Unit) -> Option<Mention> {
        let shared = self.shared_in(unit);
        let first = shared.first().filter(|_| matches!(unit.goals.last(), Some(Goal::Test(_))))?;
        (keys(unit) == shared.iter().map(|it| it.var).collect()).then_some(*first)
    }

    /// With such a key, OPA finds what is not there.
    pub fn is_in_a_key(&self, unit: &Unit) -> bool {
        let shares = |key: &Var| self.shared.get(key).is_some_and(|it| !it.is_empty());
        !self.shared.is_empty() && keys(unit).iter().any(shares)
    }

    /// Whether OPA may take it although a variable in it has no value.
    pub fn may_slip_through(&self, unit: &Unit, bindings: &Bindings) -> bool {
        let (shared, keys) = (self.shared_in(unit), keys(unit));
        !shared.is_empty() && shared.iter().all(|it| bindings.has(it.var) || keys.contains(&it.var))
    }
}

/// The variables in the keys of its references.
fn keys(unit: &Unit) -> HashSet<Var> {
    let (mut keys, mut results) = (HashSet::default(), HashSet::default());
    for goal in &unit.goals {
        if let Goal::Read(result, _, parts) = goal {
            keys.extend(variables(parts).filter(|it| !results.contains(it)));
            results.insert(*result);
        }
    }
    keys
}

fn variables(parts: &[Part]) -> impl Iterator<Item = Var> {
    parts.iter().flat_map(Part::mentions).map(|it| it.var)
}
