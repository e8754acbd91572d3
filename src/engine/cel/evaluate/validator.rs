//! Runs a template's CEL as Gatekeeper does: conditions, then validations, then their messages.

use indexmap::IndexSet;

use super::walk::{Names, Runnable, Variables, Walk};
use crate::engine::cel::expression::Expression;
use crate::engine::cel::meter::{COST_LIMIT, Meter, Stop};
use crate::engine::cel::template::{Host, Template};
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::obstacle::Obstacle;

/// Kubernetes drops a longer message that an expression has made.
const LONGEST_MESSAGE: usize = 5 * 1024;
const OVER_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";

pub struct Validator<'a> {
    host: Host,
    variables: Variables<'a>,
    conditions: Vec<Test<'a>>,
    validations: Vec<Validation<'a>>,
    /// Whether an error is a violation.
    fails_closed: bool,
}

struct Test<'a> {
    text: &'a str,
    runnable: Runnable,
}

struct Validation<'a> {
    test: Test<'a>,
    message: &'a str,
    message_expression: Option<Runnable>,
}

/// Whether a test holds, or else the words for its error.
type Held = Result<bool, String>;

/// The variables that follow from a constraint alone, and what they cost together.
pub struct Settled {
    variables: Vec<Option<Outcome>>,
    cost: u64,
}

impl<'a> Validator<'a> {
    pub fn new(template: Template<'a>, host: Host, fails_closed: bool) -> Self {
        let validations = template.validations.into_iter().map(|validation| Validation {
            test: Test::new(validation.test),
            message: validation.message,
            message_expression: validation.message_expression.map(|each| Test::new(each).runnable),
        });
        Self {
            host,
            variables: template
                .variables
                .into_iter()
                .map(|(name, each)| (name, Test::new(each).runnable))
                .collect(),
            conditions: template.conditions.into_iter().map(Test::new).collect(),
            validations: validations.collect(),
            fails_closed,
        }
    }

    pub fn settle(&self, params: &Value, meter: &Meter) -> Option<Settled> {
        let names = [("params", Ok(params))];
        let variables = Walk::new(&names, &self.variables, meter).settled_variables();
        Some(Settled { variables, cost: meter.settle().ok()? })
    }

    /// Kubernetes works out the variables anew for each of its three steps. That changes only the
    /// cost, and at most doubles it, so far from the limit once will do. `None` if it is not so.
    pub fn try_quickly(
        &self,
        names: &Names<'_>,
        settled: &Settled,
        meter: &Meter,
    ) -> Option<Vec<String>> {
        let walk = &mut Walk::new(names, &self.variables, meter).knowing(&settled.variables);
        let messages = match self.is_matched(walk).ok()? {
            Ok(true) => self.test(walk).and_then(|held| self.messages(walk, &held)).ok()?,
            Ok(false) => Vec::new(),
            Err(error) => self.failure(error).collect(),
        };
        (meter.settle().ok()?.saturating_add(settled.cost) < COST_LIMIT / 4).then_some(messages)
    }

    pub fn run(&self, names: &Names<'_>, meter: &Meter) -> Result<Vec<String>, Stop> {
        let matched = self.is_matched(&mut Walk::new(names, &self.variables, meter))?;
        meter.settle()?;
        match matched {
            Ok(true) => self.validate(names, meter),
            Ok(false) => Ok(Vec::new()),
            Err(error) => Ok(self.failure(error).collect()),
        }
    }

    /// The API server has ten times Gatekeeper's budget, which is not followed to its end.
    fn over_budget(&self) -> Result<String, Stop> {
        if self.host == Host::Gatekeeper { Ok(OVER_BUDGET.into()) } else { Err(Stop::OUT_OF_TIME) }
    }

    fn failure(&self, error: String) -> std::option::IntoIter<String> {
        self.fails_closed.then_some(error).into_iter()
    }

    /// A condition that is false counts for more than one that fails.
    fn is_matched<'w>(&'w self, walk: &mut Walk<'w>) -> Result<Held, Stop> {
        let (mut errors, mut is_excluded, mut unknown) = (IndexSet::new(), false, Ok(()));
        for condition in &self.conditions {
            match condition.holds(walk) {
                Ok(Ok(holds)) => is_excluded |= !holds,
                Ok(Err(error)) => _ = errors.insert(error),
                Err(stop @ Stop::Unjudged(Obstacle::Unsupported(_))) => unknown = Err(stop),
                Err(stop) => return Err(stop),
            }
        }
        Ok(match &Vec::from_iter(errors)[..] {
            _ if is_excluded => Ok(false),
            _ if unknown.is_err() => return unknown.map(|()| Ok(false)),
            [] => Ok(true),
            [only] => Err(only.clone()),
            several => Err(format!("[{}]", several.join(", "))),
        })
    }

    /// Kubernetes works out every message, needed or not, and from the same budget.
    fn validate(&self, names: &Names<'_>, meter: &Meter) -> Result<Vec<String>, Stop> {
        let walk = || Walk::new(names, &self.variables, meter);
        let held = match self.test(&mut walk()) {
            Err(Stop::OverBudget) => return Ok(self.failure(self.over_budget()?).collect()),
            held => held?,
        };
        meter.charge(meter.settle()?)?;
        let messages = self.messages(&mut walk(), &held)?;
        if meter.settle()? <= COST_LIMIT {
            return Ok(messages);
        }
        let spent = format!("failed messageExpression: {}", self.over_budget()?);
        let errors = held.into_iter().map(|holds| holds.err().unwrap_or_else(|| spent.clone()));
        Ok(errors.flat_map(|error| self.failure(error)).collect())
    }

    fn test<'w>(&'w self, walk: &mut Walk<'w>) -> Result<Vec<Held>, Stop> {
        self.validations.iter().map(|each| each.test.holds(walk)).collect()
    }

    fn messages<'w>(&'w self, walk: &mut Walk<'w>, held: &[Held]) -> Result<Vec<String>, Stop> {
        let mut messages = Vec::new();
        for (validation, holds) in self.validations.iter().zip(held) {
            let tree = validation.message_expression.iter().flatten().next();
            match (tree.map(|tree| walk.result(tree)).transpose(), holds) {
                (Err(Stop::OverBudget), _) => break,
                (Err(stop @ Stop::Unjudged(Obstacle::Runaway(_))), _) => return Err(stop),
                (Err(stop @ Stop::Unjudged(_)), Ok(false)) => return Err(stop),
                (made, Ok(false)) => messages.push(validation.message(made.ok().flatten())),
                (_, Err(error)) => messages.extend(self.failure(error.clone())),
                (_, Ok(true)) => {}
            }
        }
        Ok(messages)
    }
}

impl<'a> Test<'a> {
    fn new(expression: Expression<'a>) -> Self {
        let text = expression.text;
        Self {
            text,
            runnable: expression
                .compiled
                .map(|checked| checked.tree)
                .map_err(|failure| failure.words(text)),
        }
    }

    fn holds<'w>(&'w self, walk: &mut Walk<'w>) -> Result<Held, Stop> {
        match self.runnable.as_ref().map(|tree| walk.result(tree)) {
            Err(why) => Ok(Err(format!("compilation error: {why}"))),
            Ok(Ok(value)) => Ok(Ok(value == Value::Bool(true))),
            Ok(Err(Stop::Error(error))) => {
                Ok(Err(format!("expression '{}' resulted in error: {error}", self.text)))
            }
            Ok(Err(stop)) => Err(stop),
        }
    }
}

impl Validation<'_> {
    fn message(&self, made: Option<Value>) -> String {
        made.and_then(usable_message).unwrap_or_else(|| match self.message.trim() {
            "" => format!("failed expression: {}", self.test.text.trim()),
            fixed => fixed.to_owned(),
        })
    }
}

/// What a `messageExpression` gave, if Kubernetes shows it.
pub fn usable_message(made: Value) -> Option<String> {
    let Value::String(text) = made else { return None };
    let text = text.trim();
    ((1..=LONGEST_MESSAGE).contains(&text.len()) && !text.contains('\n')).then(|| text.to_owned())
}
