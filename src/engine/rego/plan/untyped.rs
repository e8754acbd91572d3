//! A function's argument has no type until its first use. OPA refuses a comprehension whose head has
//! such a variable, since it then has no type for the result.

use super::goals::{Body, Goal, Mention, Part, comparison};
use super::inference::Inference;
use super::steps::{Operand, Root};
use crate::engine::rego::tree::Var;
use crate::engine::rego::typing::Type;

pub const GIVE_IT_A_TYPE: &str =
    "assign the argument to a new variable with `:=` first, and use that";

/// Where a comprehension has one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Head,
    InnerComprehension,
}

/// Those of one body.
#[derive(Default)]
pub struct Untyped {
    /// In comprehensions that nothing has taken yet.
    open: Vec<Use>,
    refused: Vec<Mention>,
}

struct Use {
    result: Var,
    place: Place,
    variable: Mention,
    /// Whether a type would now come too late.
    is_settled: bool,
}

impl Untyped {
    pub fn note(&mut self, result: Var, body: &Body, variables: Vec<(Place, Mention)>) {
        // OPA gives the start of a reference a statement of its own, before all else.
        let is_settled = body.is_looked_into;
        let each = |(place, variable)| Use { result, place, variable, is_settled };
        self.open.extend(variables.into_iter().map(each));
    }

    /// OPA comes to a comprehension after the calls of its statement, and the references to its left.
    /// The first of `goals` is about to be checked.
    pub fn before(&mut self, goals: &[Goal], known: &Inference) {
        let Some(goal) = goals.first().filter(|it| !matches!(it, Goal::Not(_))) else { return };
        self.open.retain(|it| it.is_settled || !known.has(it.variable.var));
        for each in &mut self.open {
            each.is_settled |= matches!(goal, Goal::Read(result, ..) if result.0 > each.result.0)
                && goals.iter().any(|goal| takes(goal, each.result));
        }
        for Use { result, place, variable, .. } in
            self.open.extract_if(.., |it| takes(goal, it.result))
        {
            let is_result = |part: &Part| matches!(part, Operand::Local(it) if it.var == result);
            // Of two objects, OPA compares only the fields that it knows by name.
            let fits = |own, other| {
                is_result(own)
                    && matches!(
                        (known.of(own), known.of(other)),
                        (_, Some(Type::Any)) | (Some(Type::Object(..)), Some(_))
                    )
            };
            let meets_a_type = |one, other| fits(one, other) || fits(other, one);
            let needs_no_type = match goals {
                _ if place != Place::Head => false,
                [Goal::Test(part), ..] => is_result(part),
                [Goal::Unify(left, right), ..] => meets_a_type(left, right),
                _ => comparison(goals).is_some_and(|(_, left, right)| meets_a_type(left, right)),
            };
            self.refused.extend((!needs_no_type).then_some(variable));
        }
    }

    /// What is still open then is in the body's head.
    pub fn at_the_end(self, known: &Inference) -> Vec<Mention> {
        let open = self.open.into_iter().map(|it| it.variable).filter(|it| !known.has(it.var));
        self.refused.into_iter().chain(open).collect()
    }
}

fn takes(goal: &Goal, result: Var) -> bool {
    let whole = match goal {
        Goal::Read(_, Root::Local(part), _) | Goal::Every(_, part, _) => part.mentions(),
        _ => Vec::new(),
    };
    whole.into_iter().chain(goal.taken()).any(|it| it.var == result)
}
