//! Runs a template's CEL as Kubernetes' validator does: conditions, then validations and their
//! messages, with each variable worked out on first use.
//!
//! The `cel` crate parses and has the library. The tree is walked here, because its own walk takes
//! a field of null for `false`, stops at an error that `exists` should outlive, and has no limit.

mod calls;
mod loops;
mod values;
mod walk;

use indexmap::IndexSet;
use kube_cel::cel::{IdedExpr, Value};

pub use values::{Activation, Datum};

use super::compile_with_trees;
use super::size::may_nest_too_deeply;
use crate::engine::fault::Verdict;
use crate::engine::obstacle::Obstacle;
use crate::engine::reads::Reads;
use crate::gatekeeper::code::Located;
use values::Stop;
use walk::Walk;

/// Kubernetes drops a longer message that an expression has made.
const LONGEST_MESSAGE: usize = 5 * 1024;

pub struct CelProgram<'a> {
    variables: Vec<(&'a str, IdedExpr)>,
    conditions: Vec<Expression<'a>>,
    validations: Vec<Validation<'a>>,
    /// Whether an error is a violation.
    fails_closed: bool,
}

struct Expression<'a> {
    text: &'a str,
    tree: IdedExpr,
}

struct Validation<'a> {
    expression: Expression<'a>,
    message: &'a str,
    message_expression: Option<IdedExpr>,
}

impl<'a> CelProgram<'a> {
    pub fn new(source: &Located<'a>) -> Result<(Self, Option<Reads>), Obstacle> {
        let (compiled, trees) = compile_with_trees(source);
        if let Some(fault) =
            compiled.faults.iter().find(|fault| fault.verdict != Verdict::Ineffective)
        {
            return Err(match fault.verdict {
                Verdict::Refused => {
                    Obstacle::Unusable(format!("its CEL does not compile: {}", fault.problem))
                }
                _ => Obstacle::Unsupported(fault.problem.clone()),
            });
        }
        let text = |entry: &Located<'a>, key| entry.node.text_at(&[key]).unwrap_or_default();
        if may_nest_too_deeply(source.items("variables").map(|each| text(&each, "expression"))) {
            return Err(Obstacle::Unsupported("its CEL's variables are too large".into()));
        }
        let expression = |entry: &Located<'a>| {
            let text = text(entry, "expression");
            let tree = trees.get(text).cloned();
            let empty = || Obstacle::Unusable("its CEL has an empty expression".into());
            tree.map(|tree| Expression { text, tree }).ok_or_else(empty)
        };
        let variable = |entry| expression(&entry).map(|found| (text(&entry, "name"), found.tree));
        let validation = |entry| {
            Ok::<_, Obstacle>(Validation {
                expression: expression(&entry)?,
                message: text(&entry, "message"),
                message_expression: trees.get(text(&entry, "messageExpression")).cloned(),
            })
        };
        let program = Self {
            variables: source.items("variables").map(variable).collect::<Result<_, _>>()?,
            conditions: source
                .items("matchCondition")
                .map(|entry| expression(&entry))
                .collect::<Result<_, _>>()?,
            validations: source.items("validations").map(validation).collect::<Result<_, _>>()?,
            fails_closed: source.node.text_at(&["failurePolicy"]) != Some("Ignore"),
        };
        Ok((program, compiled.reads))
    }

    /// The message of each violation.
    pub fn run(
        &self,
        activation: &Activation,
        constraint: &Datum,
    ) -> Result<Vec<String>, Obstacle> {
        let mut walk = Walk::new(activation, constraint, &self.variables);
        let (mut errors, mut obstacle) = (IndexSet::new(), None);
        for condition in &self.conditions {
            match walk.value(&condition.tree) {
                Ok(Value::Bool(false)) => return Ok(Vec::new()),
                Ok(_) => {}
                Err(Stop::Error(error)) => _ = errors.insert(condition.failure(&error)),
                Err(Stop::Unjudged(why)) => obstacle = Some(why),
            }
        }
        obstacle.map_or(Ok(()), Err)?;
        match &Vec::from_iter(errors)[..] {
            [] => {}
            _ if !self.fails_closed => return Ok(Vec::new()),
            [only] => return Ok(vec![only.clone()]),
            several => return Ok(vec![format!("[{}]", several.join(", "))]),
        }
        let mut messages = Vec::new();
        for validation in &self.validations {
            match walk.value(&validation.expression.tree) {
                Ok(Value::Bool(true)) => {}
                Ok(_) => messages.push(validation.message(&mut walk)?),
                Err(Stop::Error(_)) if !self.fails_closed => {}
                Err(Stop::Error(error)) => messages.push(validation.expression.failure(&error)),
                Err(Stop::Unjudged(why)) => return Err(why),
            }
        }
        Ok(messages)
    }
}

impl Expression<'_> {
    fn failure(&self, error: &str) -> String {
        format!("expression '{}' resulted in error: {error}", self.text)
    }
}

impl Validation<'_> {
    fn message<'w>(&'w self, walk: &mut Walk<'w>) -> Result<String, Obstacle> {
        let made = match self.message_expression.as_ref().map(|tree| walk.value(tree)) {
            Some(Ok(Value::String(text))) => text.trim().to_owned(),
            // The verdict stands, and after an error here Kubernetes takes the fixed message too.
            Some(Err(Stop::Unjudged(Obstacle::Failed(_)))) => String::new(),
            Some(Err(Stop::Unjudged(why))) => return Err(why),
            _ => String::new(),
        };
        Ok(match self.message.trim() {
            _ if (1..=LONGEST_MESSAGE).contains(&made.len()) && !made.contains('\n') => made,
            "" => format!("failed expression: {}", self.expression.text.trim()),
            fixed => fixed.to_owned(),
        })
    }
}
