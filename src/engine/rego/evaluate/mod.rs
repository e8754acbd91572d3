//! Runs a template's Rego, with the results and the errors that OPA gives.

mod calls;
mod comprehensions;
mod context;
mod documents;
mod machine;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use super::data::Data;

use super::budget::{Budget, Halt, Halting};
use super::plan::steps::Plan;
use super::tree::{Span, TEMPLATE};
use super::value::Value;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::versions::Feature;
use context::Context;
use machine::Machine;

pub struct RegoProgram {
    plan: Plan,
    /// Where each line of each module starts.
    lines: Vec<Vec<usize>>,
    /// The path of `violation`, and `data` with no inventory. Each evaluation needs them.
    entry: [Value; 2],
    empty: Value,
    /// `data` as it was last put together, with its number.
    stored: Mutex<Option<(u64, Value)>>,
}

pub struct Query<'q> {
    pub input: Data,
    pub inventory: Option<Documents<'q>>,
    /// Whether the Gatekeeper that is assumed has this.
    pub has: &'q dyn Fn(Feature) -> bool,
}

/// What `data` holds. It is put together again only when the number changes.
#[derive(Clone, Copy)]
pub struct Documents<'d> {
    pub number: u64,
    pub parts: &'d dyn Fn() -> Vec<Data>,
}

#[derive(Clone)]
pub enum Answer {
    /// The message of each.
    Violations(Vec<String>),
    /// Gatekeeper makes a violation of it, for each constraint of the kind that matches.
    Error(String),
}

impl Answer {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Violations(messages) => {
                messages.iter().map(|it| size_of_val(it) + it.len()).sum()
            }
            Self::Error(message) => message.len(),
        }
    }

    pub fn into_messages(self) -> Vec<String> {
        match self {
            Self::Violations(messages) => messages,
            Self::Error(message) => vec![message],
        }
    }
}

impl RegoProgram {
    pub(super) fn new(plan: Plan, texts: &[&str]) -> Self {
        let starts = |text: &&str| text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Self {
            plan,
            lines: texts.iter().map(starts).collect(),
            entry: [TEMPLATE, "violation"].map(Value::from),
            empty: Value::object([("inventory".into(), Value::object([]))]),
            stored: Mutex::default(),
        }
    }

    pub fn run(&self, query: Query<'_>, time: Duration) -> Result<Answer, Obstacle> {
        let (stored, budget) = (self.stored(query.inventory), Budget::new(time));
        match violations(&mut self.machine(query, stored, &budget), &self.entry)
            .map_err(|halt| *halt)
        {
            Ok(violations) => messages(&violations).map(Answer::Violations),
            Err(Halt::Obstacle(obstacle)) => Err(obstacle),
            Err(Halt::Conflict(at, why)) => {
                Ok(Answer::Error(format!("{}: eval_conflict_error: {why}", self.place(at))))
            }
        }
    }

    pub fn may_print(&self) -> bool {
        self.plan.has_print
    }

    /// The first lines that it prints. Gatekeeper drops `print`, so this is a run of its own, and
    /// what the arguments cost or do cannot change a verdict.
    pub fn printed(&self, query: Query<'_>) -> Vec<String> {
        const TIME: Duration = Duration::from_millis(500);
        if !self.may_print() {
            return Vec::new();
        }
        let (stored, budget) = (self.stored(query.inventory), Budget::new(TIME));
        let mut machine = self.machine(query, stored, &budget);
        machine.printed = Some(Vec::new());
        drop(violations(&mut machine, &self.entry));
        machine.printed.unwrap_or_default()
    }

    fn machine<'p>(&'p self, query: Query<'p>, stored: Value, budget: &'p Budget) -> Machine<'p> {
        let (plan, has) = (&self.plan, query.has);
        let (context, stack) = (Context::new(query.input.0), Vec::with_capacity(32));
        Machine { plan, budget, has, stored, context, stack, calls: 0, printed: None }
    }

    fn stored(&self, inventory: Option<Documents<'_>>) -> Value {
        let empty = || self.empty.clone();
        let Some(Documents { number, parts }) = inventory else { return empty() };
        let mut last = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(known, _)| *known != number);
        let whole = || parts().iter().fold(empty(), |whole, part| whole.overlaid(&part.0));
        last.get_or_insert_with(|| (number, whole())).1.clone()
    }

    /// By the names that Gatekeeper gives to the modules.
    fn place(&self, at: Span) -> String {
        let line = self.lines[at.module].partition_point(|&start| start <= at.start) + 1;
        match at.module {
            0 => format!("{TEMPLATE}:{line}"),
            lib => format!("libs[\"lib_{}\"]:{line}", lib - 1),
        }
    }
}

fn violations(machine: &mut Machine<'_>, path: &[Value]) -> Halting<Value> {
    let violations = machine.data(path)?.unwrap_or(Value::Null);
    // The messages are copied.
    let texts = violations.entries().filter_map(|(each, _)| Some(each.field("msg")?.weight()));
    machine.budget.afford(texts.sum())?;
    Ok(violations)
}

/// Gatekeeper keeps only `msg` and `details` of each, and drops one that has no `msg`.
fn messages(violations: &Value) -> Result<Vec<String>, Obstacle> {
    let kept = violations.entries().filter_map(|(each, _)| {
        let details = each.field("details").cloned().unwrap_or_else(|| Value::object([]));
        Some((each.field("msg")?.clone(), details))
    });
    let text = |(message, _): (Value, _)| match message.text() {
        Some(text) => Ok(text.to_owned()),
        None => Err(Obstacle::Failed("its Rego gives a msg that is no string".into())),
    };
    kept.collect::<BTreeSet<_>>().into_iter().map(text).collect()
}
