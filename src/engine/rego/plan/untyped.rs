//! A function's argument has no type until its first use. OPA refuses a comprehension whose head has
//! such a variable, since it then has no type for the result.

use super::goals::{Goal, Mention, Part};
use super::inference::Inference;
use super::steps::{Callable, Operand, Root};
use crate::engine::rego::tree::Var;

/// Where a comprehension has one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Head,
    InnerComprehension,
}

/// Those of one body.
#[derive(Default)]
pub struct Untyped {
    /// With the result of its comprehension, which nothing has taken yet.
    open: Vec<(Var, (Place, Mention))>,
    refused: Vec<Mention>,
}

impl Untyped {
    pub fn note(&mut self, result: Var, variables: Vec<(Place, Mention)>) {
        self.open.extend(variables.into_iter().map(|it| (result, it)));
    }

    /// OPA looks at a comprehension just before the goal that takes it.
    pub fn before(&mut self, goal: &Goal, next: Option<&Goal>, known: &Inference) {
        let is_taken = |&mut (result, _): &mut (Var, _)| match goal {
            Goal::Not(_) => false,
            Goal::Read(_, Root::Local(Operand::Local(it)), _)
            | Goal::Every(_, Operand::Local(it), _)
                if it.var == result =>
            {
                true
            }
            _ => goal.taken().iter().any(|it| it.var == result),
        };
        for (result, (place, variable)) in self.open.extract_if(.., is_taken) {
            let is_result = |part: &Part| matches!(part, Operand::Local(it) if it.var == result);
            let meets_a_type = |one, other| {
                [(one, other), (other, one)]
                    .iter()
                    .any(|it| is_result(it.0) && known.of(it.1).is_some())
            };
            let needs_no_type = match (goal, next) {
                _ if place != Place::Head => false,
                (Goal::Test(part), _) => is_result(part),
                (Goal::Unify(left, right), _) => meets_a_type(left, right),
                (Goal::Call(_, Callable::Builtin("equal", _), sides), Some(Goal::Test(_))) => {
                    meets_a_type(&sides[0], &sides[1])
                }
                _ => false,
            };
            self.refused.extend((!needs_no_type && !known.has(variable.var)).then_some(variable));
        }
    }

    /// What is still open then is in the body's head.
    pub fn at_the_end(self, known: &Inference) -> Vec<Mention> {
        let open = self.open.into_iter().map(|(_, (_, it))| it).filter(|it| !known.has(it.var));
        self.refused.into_iter().chain(open).collect()
    }
}
