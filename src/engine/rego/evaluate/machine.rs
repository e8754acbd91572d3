//! Runs steps, and goes back to try the next item of a loop when one fails.

use std::borrow::Cow;
use std::ops::ControlFlow::{self, Break, Continue};

use super::context::{Context, Mock};
use crate::engine::obstacle::Obstacle;
use crate::engine::rego::budget::{Budget, Halting};
use crate::engine::rego::plan::steps::{
    Operand, Override, Pattern, Plan, Reference, Root, Slot, Step,
};
use crate::engine::rego::value::Value;
use crate::gatekeeper::versions::Feature;

pub const KEYS_CONFLICT: &str = "object keys must be unique";
pub const VALUES_CONFLICT: &str = "complete rules must not produce multiple outputs";
const MOST_PRINTED_LINES: usize = 100;
const LONGEST_PRINTED: usize = 4096;

/// Whether more solutions are wanted.
pub type Search = Halting<ControlFlow<()>>;
pub type Found<'f, 'p> = &'f mut dyn FnMut(&mut Machine<'p>) -> Search;

pub struct Machine<'p> {
    pub plan: &'p Plan,
    pub budget: &'p Budget,
    /// Whether the Gatekeeper that is assumed has this.
    pub has: &'p dyn Fn(Feature) -> bool,
    /// What `data` holds besides the rules.
    pub stored: Value,
    pub context: Context,
    pub stack: Vec<Value>,
    /// How often a function of the program was called.
    pub calls: usize,
    /// `None` if `print` is passed over, as Gatekeeper does.
    pub printed: Option<Vec<String>>,
}

impl<'p> Machine<'p> {
    /// Calls `found` for each way in which all steps hold. The rule's slots start at `base`.
    pub fn solve(&mut self, steps: &'p [Step], base: usize, found: Found<'_, 'p>) -> Search {
        let (height, passing) = (self.stack.len(), self.budget.passing());
        let search = self.advance(steps, base, found);
        self.stack.truncate(height);
        self.budget.go_back(passing);
        search
    }

    fn advance(&mut self, mut steps: &'p [Step], base: usize, found: Found<'_, 'p>) -> Search {
        self.budget.work(0)?;
        while let Some((step, rest)) = steps.split_first() {
            let holds = match step {
                Step::Read(reference) => {
                    let value = self.read(reference, base)?;
                    self.push(value)
                }
                Step::Call(callable, arguments) => {
                    let result = self.call_with(*callable, arguments, base)?;
                    self.push(result)
                }
                Step::Collect(comprehension) => {
                    let collection = self.comprehension(comprehension, base)?;
                    self.push(Some(collection))
                }
                Step::Match(Pattern::Equal(one), other) => {
                    let value = self.value(other, base)?;
                    self.budget.work(value.weight())?;
                    self.value(one, base)?.equals(&value)
                }
                Step::Match(pattern, operand) => {
                    let value = self.owned(operand, base)?;
                    self.matches(pattern, &value, base)?
                }
                Step::Test(operand) => !matches!(*self.value(operand, base)?, Value::Bool(false)),
                Step::Not(inner) => !self.holds(inner, base)?,
                Step::Every(domain, body) => self.every(domain, body, base)?,
                Step::Print(arguments) => self.print(arguments, base),
                _ => return self.branch(step, rest, base, found),
            };
            if !holds {
                return Ok(Continue(()));
            }
            steps = rest;
        }
        found(self)
    }

    /// For a step that can hold more than once.
    fn branch(
        &mut self,
        step: &'p Step,
        rest: &'p [Step],
        base: usize,
        found: Found<'_, 'p>,
    ) -> Search {
        self.budget.descend()?;
        match step {
            Step::Each(reference, only) => {
                let collection = self.read(reference, base)?.unwrap_or(Value::Null);
                let entries: &mut dyn Iterator<Item = _> = match only {
                    Some(keys) => {
                        &mut keys.iter().filter_map(|it| Some((it.clone(), collection.get(it)?)))
                    }
                    None => &mut collection.entries(),
                };
                for (key, value) in entries {
                    if self.solve_with([key, value.clone()], rest, base, found)?.is_break() {
                        return Ok(Break(()));
                    }
                }
            }
            Step::Keys(path) => {
                for key in self.keys(&self.all(path, base)?)? {
                    if self.solve_with([key], rest, base, found)?.is_break() {
                        return Ok(Break(()));
                    }
                }
            }
            Step::Walk(operand) => {
                let value = self.owned(operand, base)?;
                return self.walk(&mut Vec::new(), &value, rest, base, found);
            }
            Step::With(overrides, inner) => {
                let mut other = self.overridden(overrides, base)?;
                std::mem::swap(&mut self.context, &mut other);
                let search = self.solve(inner, base, &mut |machine| {
                    std::mem::swap(&mut machine.context, &mut other);
                    let search = machine.solve(rest, base, found);
                    std::mem::swap(&mut machine.context, &mut other);
                    search
                });
                self.budget.forget(self.context.rule_bytes + self.context.call_bytes);
                self.context = other;
                return search;
            }
            _ => {}
        }
        Ok(Continue(()))
    }

    fn solve_with<const N: usize>(
        &mut self,
        pushed: [Value; N],
        steps: &'p [Step],
        base: usize,
        found: Found<'_, 'p>,
    ) -> Search {
        self.stack.extend(pushed);
        let search = self.solve(steps, base, found);
        self.stack.truncate(self.stack.len() - N);
        search
    }

    fn walk(
        &mut self,
        path: &mut Vec<Value>,
        value: &Value,
        rest: &'p [Step],
        base: usize,
        found: Found<'_, 'p>,
    ) -> Search {
        self.budget.descend()?;
        let (pair, passing) =
            (Value::array([Value::array(path.clone()), value.clone()]), self.budget.passing());
        self.budget.made(&pair)?;
        let mut search = self.solve_with([pair], rest, base, found)?;
        self.budget.go_back(passing);
        let mut entries = value.entries();
        while let Some((key, inner)) = entries.next().filter(|_| search.is_continue()) {
            path.push(key);
            search = self.walk(path, inner, rest, base, found)?;
            path.pop();
        }
        Ok(search)
    }

    fn overridden(&self, overrides: &[Override], base: usize) -> Halting<Context> {
        let mut context = self.context.inner();
        for each in overrides {
            match each {
                Override::Input(path, _) if path.len() > 1 && path[0] == "parameters".into() => {
                    let reason = "it has `with` inside `input.parameters`, which OPA does not take back after the statement";
                    return Err(Obstacle::Unsupported(reason.to_owned()).into());
                }
                Override::Input(path, value) => {
                    let value = self.owned(value, base)?;
                    context.input = Value::replaced(Some(&context.input), path, &value);
                    self.budget.made(&context.input)?;
                }
                Override::Data(path, value) => {
                    context.documents.push((path.clone(), self.owned(value, base)?));
                }
                Override::Result(function, value) => {
                    context.mocks.push((*function, Mock::Result(self.owned(value, base)?)));
                }
                Override::Function(function, by) => {
                    context.mocks.push((*function, Mock::Function(*by)));
                }
            }
        }
        Ok(context)
    }

    fn holds(&mut self, steps: &'p [Step], base: usize) -> Halting<bool> {
        Ok(self.solve(steps, base, &mut |_| Ok(Break(())))?.is_break())
    }

    fn every(&mut self, domain: &Operand, body: &'p [Step], base: usize) -> Halting<bool> {
        let domain = self.owned(domain, base)?;
        for (key, value) in domain.entries() {
            let search =
                self.solve_with([key, value.clone()], body, base, &mut |_| Ok(Break(())))?;
            if search.is_continue() {
                return Ok(false);
            }
        }
        Ok(domain.depth() > 0)
    }

    /// It always holds. An argument with several values gives them all on one line.
    fn print(&mut self, arguments: &'p [Vec<Step>], base: usize) -> bool {
        // Taken, so that the arguments print nothing of their own.
        let Some(mut printed) = self.printed.take_if(|lines| lines.len() < MOST_PRINTED_LINES)
        else {
            return true;
        };
        let words = arguments.iter().map(|steps| {
            let mut values = None;
            let _ = self.solve(steps, base, &mut |machine| {
                values = machine.stack.last().filter(|_| !steps.is_empty()).cloned();
                Ok(Break(()))
            });
            let words: Vec<_> = match &values {
                Some(all) if all.weight() > LONGEST_PRINTED * 16 => vec!["<too large>".to_owned()],
                all => (all.iter().flat_map(Value::entries))
                    .map(|(_, it)| it.text().map_or_else(|| it.to_string(), String::from))
                    .collect(),
            };
            if words.is_empty() { "<undefined>".to_owned() } else { words.join(" | ") }
        });
        let mut line = words.collect::<Vec<_>>().join(" ");
        if line.len() > LONGEST_PRINTED {
            line.replace_range(line.floor_char_boundary(LONGEST_PRINTED).., "...");
        }
        printed.push(line);
        self.printed = Some(printed);
        true
    }

    fn push(&mut self, value: Option<Value>) -> bool {
        value.map(|value| self.stack.push(value)).is_some()
    }

    fn matches(&mut self, pattern: &Pattern, value: &Value, base: usize) -> Halting<bool> {
        match (pattern, value) {
            (Pattern::Bind, _) => self.stack.push(value.clone()),
            (Pattern::Equal(operand), _) => {
                self.budget.work(value.weight())?;
                return Ok(self.value(operand, base)?.equals(value));
            }
            (Pattern::Array(patterns), Value::Array(items)) if patterns.len() == items.len() => {
                for (pattern, item) in patterns.iter().zip(items.iter()) {
                    if !self.matches(pattern, item, base)? {
                        return Ok(false);
                    }
                }
            }
            (Pattern::Object(patterns), Value::Object(fields))
                if patterns.len() == fields.len() =>
            {
                for (key, pattern) in patterns {
                    match value.get(&*self.value(key, base)?) {
                        Some(field) if self.matches(pattern, field, base)? => {}
                        _ => return Ok(false),
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn read(&mut self, reference: &Reference, base: usize) -> Halting<Option<Value>> {
        let local;
        let mut value = match &reference.root {
            Root::Data => return self.data(&self.all(&reference.keys, base)?),
            Root::Input => &self.context.input,
            Root::Local(operand) => {
                local = self.value(operand, base)?;
                &*local
            }
        };
        for key in &reference.keys {
            let key = self.value(key, base)?;
            self.budget.work(key.weight())?;
            let Some(inner) = value.get(&key) else { return Ok(None) };
            value = inner;
        }
        Ok(Some(value.clone()))
    }

    fn value<'v>(&'v self, operand: &'v Operand, base: usize) -> Halting<Cow<'v, Value>> {
        Ok(match operand {
            Operand::Constant(value) => Cow::Borrowed(value),
            Operand::Local(slot) => Cow::Borrowed(&self.stack[base + slot.0]),
            collection => {
                let local = |slot: &Slot| self.stack[base + slot.0].clone();
                if collection.has_a_key_twice(&local) {
                    let reason = "it writes an object with one key twice, of which OPA may give either value";
                    return Err(Obstacle::Unsupported(reason.to_owned()).into());
                }
                let value = collection.build(&local);
                self.budget.made(&value)?;
                Cow::Owned(value)
            }
        })
    }

    pub fn owned(&self, operand: &Operand, base: usize) -> Halting<Value> {
        self.value(operand, base).map(Cow::into_owned)
    }

    pub fn all(&self, operands: &[Operand], base: usize) -> Halting<Vec<Value>> {
        operands.iter().map(|operand| self.owned(operand, base)).collect()
    }
}
