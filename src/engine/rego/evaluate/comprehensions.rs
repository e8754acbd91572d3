//! Collects the values of a comprehension, unless they depend on how OPA goes about that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Continue;

use super::machine::{KEYS_CONFLICT, Machine};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::budget::{Halt, Halting};
use crate::engine::rego::plan::steps::{Comprehension, Index};
use crate::engine::rego::tree::Collection;
use crate::engine::rego::value::Value;

const MAY_BE_SKIPPED: &str =
    "a comprehension that it compares ends in a conflict, and OPA may not run that";
const MAY_BE_INDEXED: &str = "a comprehension ends in a conflict or not, depending on whether OPA works it out for all values of an outer variable at once";
const TESTS_TOO_EARLY: &str = "a comprehension tests an outer variable and then equates it, and OPA may run that test without its value; put the `==` first";

impl<'p> Machine<'p> {
    pub fn comprehension(&mut self, whole: &'p Comprehension, base: usize) -> Halting<Value> {
        match &whole.index {
            Some(Index::Unsound) => return Err(unsupported(TESTS_TOO_EARLY)),
            // The run that prints follows one that has a verdict, and would print each line twice.
            Some(Index::Sound(steps))
                if self.printed.is_none() && self.context.indexed.insert(whole.at) =>
            {
                let for_all_keys = self.solve(steps, self.stack.len(), &mut |_| Ok(Continue(())));
                _ = for_all_keys.map_err(|halt| in_doubt(halt, MAY_BE_INDEXED))?;
            }
            _ => {}
        }
        self.collect(whole, base).map_err(|halt| match whole.index {
            // An index keeps the last value of a key.
            Some(_) => in_doubt(halt, MAY_BE_INDEXED),
            None if whole.may_be_skipped => in_doubt(halt, MAY_BE_SKIPPED),
            None => halt,
        })
    }

    fn collect(&mut self, whole: &'p Comprehension, base: usize) -> Halting<Value> {
        let &Comprehension { kind, ref body, ref head, at, .. } = whole;
        let (budget, mut holding) = (self.budget, self.budget.holding());
        let (mut items, mut members, mut fields) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
        let _ = self.solve(body, base, &mut |machine| {
            let first = machine.owned(&head[0], base)?;
            budget.work(first.weight())?;
            let is_new = match head.get(1) {
                None if kind == Collection::Set => members.insert(first.clone()),
                None => {
                    items.push(first.clone());
                    true
                }
                Some(value) => {
                    let value = machine.owned(value, base)?;
                    budget.work(value.weight())?;
                    match fields.insert(first.clone(), value.clone()) {
                        Some(old) if old == value => false,
                        Some(_) => return Err(Box::new(Halt::Conflict(at, KEYS_CONFLICT))),
                        None => budget.hold(&mut holding, &value).map(|()| true)?,
                    }
                }
            };
            if is_new {
                budget.hold(&mut holding, &first)?;
            }
            Ok(Continue(()))
        })?;
        budget.release(&holding);
        let collection = match kind {
            Collection::Array => Value::array(items),
            Collection::Set => members.into(),
            _ => fields.into(),
        };
        budget.admit(&collection)?;
        Ok(collection)
    }
}

fn unsupported(reason: &str) -> Box<Halt> {
    Obstacle::Unsupported(reason.to_owned()).into()
}

/// For a conflict that OPA may not meet.
fn in_doubt(halt: Box<Halt>, reason: &str) -> Box<Halt> {
    if matches!(*halt, Halt::Conflict(..)) { unsupported(reason) } else { halt }
}
