//! Calls functions, and finds the one value of a function or of a complete rule.

use std::ops::ControlFlow::{Break, Continue};

use super::context::{Identity, Mock};
use super::machine::{Found, Machine, Search, VALUES_CONFLICT};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::budget::{Halt, Halting, Holding};
use crate::engine::rego::functions::{Given, NoResult};
use crate::engine::rego::plan::steps::{
    Callable, Clause, NodeId, Operand, Pattern, Rules, Step, Subject,
};
use crate::engine::rego::tree::RuleKind;
use crate::engine::rego::value::{ITEM_BYTES, Value};

/// OPA remembers each call, without which some policies would take exponential time. For most it
/// costs more than it saves, so it starts only after so many.
const CALLS_BEFORE_REMEMBERING: usize = 4096;
const MOST_REMEMBERED_BYTES: usize = 16 << 20;
/// Rule after rule asks the same of a container, so a few small calls are remembered from the start.
const MOST_EARLY_CALLS: usize = 16;
const MOST_EARLY_BYTES: usize = 32 << 10;

impl<'p> Machine<'p> {
    pub fn call_with(
        &mut self,
        callable: Callable,
        arguments: &[Operand],
        base: usize,
    ) -> Halting<Option<Value>> {
        let start = self.stack.len();
        for argument in arguments {
            self.stack.push(self.owned(argument, base)?);
        }
        let mock = self.context.mocks.iter().rfind(|(replaced, _)| replaced.is(callable));
        let result = match mock.map(|(_, mock)| mock.clone()) {
            None => self.call(callable, start),
            Some(Mock::Result(value)) => Ok(Some(value)),
            // So it can call the function that it stands in for.
            Some(Mock::Function(other)) => {
                let mocks = std::mem::take(&mut self.context.mocks);
                let result = self.call(other, start);
                self.context.mocks = mocks;
                result
            }
        };
        self.stack.truncate(start);
        result
    }

    /// The arguments are on the stack, from `base` on.
    fn call(&mut self, callable: Callable, base: usize) -> Halting<Option<Value>> {
        let values = &self.stack[base..];
        match callable {
            Callable::Rule(id)
                if values.len() == 1 && self.context.mocks.is_empty() && self.printed.is_none() =>
            {
                self.call_with_one(id, base)
            }
            Callable::Rule(id) => self.call_rule(id, base),
            Callable::Builtin(name, function) => {
                self.budget.work(values.iter().map(Value::weight).sum())?;
                match function(&Given { name, values, budget: self.budget, has: self.has }) {
                    Ok(result) => Ok(self.budget.made(&result).map(|()| Some(result))?),
                    Err(NoResult::Undefined) => Ok(None),
                    Err(NoResult::Obstacle(obstacle)) => Err((*obstacle).into()),
                }
            }
        }
    }

    fn call_with_one(&mut self, id: NodeId, base: usize) -> Halting<Option<Value>> {
        let mut earlier = self.context.early_calls.iter();
        if let Some((.., known)) = earlier.find(|it| it.0 == id && it.1.is(&self.stack[base])) {
            return Ok(known.clone());
        }
        let result = self.call_rule(id, base)?;
        let (argument, calls) = (&self.stack[base], &mut self.context.early_calls);
        if calls.len() < MOST_EARLY_CALLS
            && result.iter().chain([argument]).all(|it| it.weight() < MOST_EARLY_BYTES)
        {
            calls.push((id, argument.clone(), result.clone()));
        }
        Ok(result)
    }

    fn call_rule(&mut self, id: NodeId, base: usize) -> Halting<Option<Value>> {
        let Some(rules) = &self.plan.node(id).rules else { return Ok(None) };
        self.calls += 1;
        let key = (self.calls > CALLS_BEFORE_REMEMBERING && self.context.mocks.is_empty())
            .then(|| (id, self.stack[base..].iter().map(Identity::of).collect()));
        if let Some((_, known)) = key.as_ref().and_then(|key| self.context.calls.get(key)) {
            return Ok(known.clone());
        }
        let mut holding = self.budget.holding();
        let result = self.only_value(rules, base, &mut holding);
        self.budget.release(&holding);
        let result = result?;
        if let Some(key) = key {
            let arguments = self.stack[base..].to_vec();
            // They hold no more than has been made so far.
            let held =
                arguments.iter().map(Value::weight).sum::<usize>().min(self.budget.passing());
            let bytes = held + holding.bytes + (4 + 4 * arguments.len()) * ITEM_BYTES;
            if self.context.call_bytes + bytes > MOST_REMEMBERED_BYTES {
                self.context.calls.clear();
                self.budget.forget(std::mem::take(&mut self.context.call_bytes));
            }
            if bytes < MOST_REMEMBERED_BYTES {
                self.context.calls.insert(key, (arguments, result.clone()));
                self.context.call_bytes += bytes;
                self.budget.keep(bytes)?;
            }
        }
        Ok(result)
    }

    pub fn only_value(
        &mut self,
        rules: &'p Rules,
        base: usize,
        holding: &mut Holding,
    ) -> Halting<Option<Value>> {
        let conflict = match rules.kind {
            RuleKind::Function(_) => "functions must not produce multiple outputs for same inputs",
            _ => VALUES_CONFLICT,
        };
        let (mut result, mut chain_has_one) = (None::<Value>, false);
        for (at, clause) in rules.clauses.iter().chain(&rules.default).enumerate() {
            chain_has_one &= clause.is_else;
            if chain_has_one
                || (at == rules.clauses.len() && result.is_some())
                || self.is_for_other_arguments(clause, base)
            {
                continue;
            }
            let search = self.solve_clause(clause, base, &mut |machine| {
                let value = machine.owned(&clause.value, base)?;
                chain_has_one = true;
                match &result {
                    Some(earlier) if earlier.equals(&value) => {
                        machine.budget.work(value.weight())?
                    }
                    Some(_) => return Err(Box::new(Halt::Conflict(clause.at, conflict))),
                    None => machine.budget.hold(holding, result.insert(value))?,
                }
                Ok(if rules.is_constant { Break(()) } else { Continue(()) })
            })?;
            if search.is_break() {
                break;
            }
        }
        Ok(result)
    }

    /// A function that is a table of constants has many such clauses.
    fn is_for_other_arguments(&self, clause: &Clause, base: usize) -> bool {
        matches!(
            clause.steps.first(),
            Some(Step::Match(Pattern::Equal(Operand::Constant(wanted)), Operand::Local(slot)))
                if !wanted.equals(&self.stack[base + slot.0])
        )
    }

    pub fn solve_clause(
        &mut self,
        clause: &'p Clause,
        base: usize,
        found: Found<'_, 'p>,
    ) -> Search {
        self.budget.descend()?;
        let halt = match self.solve(&clause.steps, base, found) {
            Err(halt) => halt,
            search => return search,
        };
        // The body cannot hold without its guards, so they matter only when it ends in an error.
        if !matches!(*halt, Halt::Obstacle(Obstacle::Runaway(_))) {
            for guard in &clause.guards {
                let found = match &guard.subject {
                    Subject::Input(keys) => self.context.input.dig(keys),
                    Subject::Argument(at) => self.stack.get(base + at),
                };
                if !found.is_some_and(|found| guard.wanted.is_met_by(found)) {
                    return Ok(Continue(()));
                }
            }
        }
        Err(halt)
    }
}
