//! Evaluates a tree, and charges for each step what Kubernetes does.

use indexmap::IndexMap;

use super::chain::{Reached, rewrapped, starts_with_conditional};
use super::gathering::Gathering;
use crate::engine::cel::compare::contains;
use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::protobuf::Message;
use crate::engine::cel::syntax::{Access, Call, Expr, Item, Kind, Loop, Purpose};
use crate::engine::cel::value::{ENTRY_BYTES, Entries, ITEM_BYTES, Outcome, Value};

/// One expression cannot get this deep, but variables that use each other can.
const DEEPEST: usize = 1500;
const LIST_COST: u64 = 10;
const MAP_COST: u64 = 30;
const MESSAGE_COST: u64 = 40;

/// A tree, or Kubernetes' words for why there is none.
pub type Runnable = Result<Expr, String>;
pub type Variables<'a> = IndexMap<&'a str, Runnable, foldhash::fast::RandomState>;
/// For one that is not at hand, what completes "its CEL ...".
pub type Names<'a> = [(&'static str, Result<&'a Value, &'static str>)];

pub struct Walk<'a> {
    names: &'a Names<'a>,
    variables: &'a Variables<'a>,
    /// Those of the variables that were worked out beforehand, and so cost nothing.
    known: &'a [Option<Outcome>],
    /// Those of the others that have been needed.
    evaluated: Vec<Option<Outcome>>,
    locals: Vec<(&'a str, Value)>,
    meter: &'a Meter,
    depth: usize,
}

/// Keeps an error of CEL for later, and lets anything else end the evaluation.
fn survived<T>(outcome: Result<T, Stop>) -> Result<Result<T, Stop>, Stop> {
    match outcome {
        Ok(_) | Err(Stop::Error(_)) => Ok(outcome),
        Err(stop) => Err(stop),
    }
}

impl<'a> Walk<'a> {
    pub fn new(names: &'a Names<'a>, variables: &'a Variables<'a>, meter: &'a Meter) -> Self {
        Self {
            names,
            variables,
            known: &[],
            evaluated: vec![None; variables.len()],
            locals: Vec::new(),
            meter,
            depth: 0,
        }
    }

    pub fn knowing(self, known: &'a [Option<Outcome>]) -> Self {
        Self { known, ..self }
    }

    /// Each variable that needs no more than the names that are at hand.
    pub fn settled_variables(mut self) -> Vec<Option<Outcome>> {
        let all = self.variables.keys().map(|name| survived(self.variable(name)).ok());
        all.collect()
    }

    /// The value of a whole expression.
    pub fn result(&mut self, tree: &'a Expr) -> Outcome {
        self.value(tree).map_err(Stop::recovered)
    }

    fn value(&mut self, expr: &'a Expr) -> Outcome {
        let is_charged = match &expr.kind {
            Kind::Name(_) => true,
            Kind::Access(access) => !access.is_test && !starts_with_conditional(expr),
            _ => false,
        };
        self.meter.charge(is_charged.into())?;
        self.uncharged(expr)
    }

    /// Without the 1 that a name or a chain costs besides its steps. A branch or an index is spared that.
    fn uncharged(&mut self, expr: &'a Expr) -> Outcome {
        self.meter.work(1)?;
        if self.depth >= DEEPEST {
            return Err(Stop::unsupported("has variables that nest too deeply"));
        }
        self.depth += 1;
        let outcome = match &expr.kind {
            Kind::Constant(value) => Ok(value.clone()),
            Kind::Name(name) => self.named(name).map(rewrapped),
            Kind::Access(access) if access.is_test => {
                self.reach(access).map(|reached| reached.is_present().into())
            }
            Kind::Access(access) => self.reach(access).map(Reached::into_value),
            Kind::Call(call) => self.call(call),
            Kind::Logic { decisive, terms } => self.logic(*decisive, terms),
            Kind::Conditional(parts) => self.conditional(parts),
            Kind::List(items) => self.list(items),
            Kind::Map(entries) => self
                .entries(entries, MAP_COST)
                .and_then(|entries| Value::map(entries).unless_too_deep()),
            Kind::Message(name, fields) => self.message(name, fields),
            Kind::Loop(over) => self.run_macro(over),
        };
        self.depth -= 1;
        match outcome {
            Ok(Value::Lost(error)) => Err(Stop::Error(error.to_string())),
            Err(Stop::Error(error)) => self.meter.scan(error.len()).and(Err(Stop::Error(error))),
            _ => outcome,
        }
    }

    fn conditional(&mut self, [test, then, otherwise]: &'a [Expr; 3]) -> Outcome {
        let branch = if self.truth(test)? { then } else { otherwise };
        match &branch.kind {
            // As a branch, `has(a.?b.c)` gives the optional itself.
            Kind::Access(access) if access.is_test => {
                self.reach(access).map(|reached| match reached {
                    Reached::Optional(_) => reached.into_value(),
                    _ => reached.is_present().into(),
                })
            }
            Kind::Access(_) | Kind::Conditional(_) => self.uncharged(branch),
            _ => self.uncharged(branch).map(rewrapped),
        }
    }

    fn truth(&mut self, expr: &'a Expr) -> Result<bool, Stop> {
        if let Value::Bool(holds) = self.value(expr)? {
            Ok(holds)
        } else {
            Err(Stop::no_overload())
        }
    }

    fn local(&self, name: &str) -> Option<&Value> {
        self.locals.iter().rev().find(|local| local.0 == name).map(|local| &local.1)
    }

    fn named(&self, name: &str) -> Outcome {
        let global = || Some(self.names.iter().find(|global| global.0 == name)?.1);
        match self.local(name).map(Ok).or_else(global) {
            Some(found) => found.cloned().map_err(Stop::unsupported),
            None => Err(Stop::unsupported(&format!("takes `{name}` as a whole"))),
        }
    }

    fn variable(&mut self, name: &str) -> Outcome {
        let (at, _, runnable) =
            self.variables.get_full(name).ok_or_else(|| format!("no such key: {name}"))?;
        if let Some(known) =
            self.known.get(at).and_then(Option::as_ref).or(self.evaluated[at].as_ref())
        {
            return known.clone();
        }
        let tree = runnable
            .as_ref()
            .map_err(|why| format!("composited variable {name:?} fails to compile: {why}"))?;
        let outer = std::mem::take(&mut self.locals);
        let outcome = self.result(tree).map_err(|stop| match stop {
            Stop::Error(why) => {
                format!("composited variable {name:?} fails to evaluate: {why}").into()
            }
            other => other,
        });
        self.locals = outer;
        self.evaluated[at].insert(outcome).clone()
    }

    fn reach(&mut self, access: &'a Access) -> Result<Reached, Stop> {
        if access.operand.is_named("variables") && self.local("variables").is_none() {
            self.meter.charge(1)?;
            let value = self.variable(access.key.text().unwrap_or_default())?;
            return Ok(if access.is_optional {
                Reached::Optional(Some(value))
            } else {
                Reached::Plain(value)
            });
        }
        let from = match &access.operand.kind {
            Kind::Access(inner) if !inner.is_test => {
                self.depth += 1;
                let from = self.reach(inner);
                self.depth -= 1;
                from?
            }
            _ => Reached::start(self.uncharged(&access.operand)?),
        };
        match access.key.constant() {
            Some(key) => from.step(access, key, self.meter),
            None if !from.is_present() => Ok(from),
            None => from.step(access, &self.uncharged(&access.key)?, self.meter),
        }
    }

    fn logic(&mut self, decisive: bool, terms: &'a [Expr]) -> Outcome {
        let mut outcome = Ok((!decisive).into());
        for term in terms {
            match survived(self.truth(term))? {
                Ok(holds) if holds == decisive => return Ok(decisive.into()),
                Err(error) if outcome.is_ok() => outcome = Err(error),
                _ => {}
            }
        }
        outcome
    }

    fn call(&mut self, call: &'a Call) -> Outcome {
        match (call.name.as_str(), &call.arguments[..]) {
            ("or" | "orValue", [optional, fallback]) => match self.value(optional)? {
                Value::Optional(None) => self.value(fallback),
                Value::Optional(Some(inner)) if call.name == "orValue" => Ok(Value::clone(&inner)),
                other => Ok(other),
            },
            // Kubernetes makes a set of these, and charges nothing.
            ("@in", [item, Expr { kind: Kind::Constant(Value::List(list)), .. }])
                if call.callee.is_known() && list.items.first().is_some_and(Value::is_index) =>
            {
                match self.value(item)? {
                    Value::Bytes(_) => Err(Stop::Crash(
                        "runtime error: hash of unhashable type types.Bytes".into(),
                    )),
                    item => contains(&list.items, &item, self.meter).map(Value::Bool),
                }
            }
            ("matches" | "find" | "findAll", [text, pattern]) if pattern.text().is_some() => {
                match self.value(text)? {
                    text @ Value::String(_) => {
                        call.callee.call(&[text, self.value(pattern)?], self.meter)
                    }
                    _ => Err(Stop::no_overload()),
                }
            }
            (_, [only]) => match survived(self.value(only))? {
                Ok(only) => call.callee.call(&[only], self.meter),
                Err(error) => call.callee.pass_on(error, self.meter),
            },
            (_, [left, right]) => match (survived(self.value(left))?, survived(self.value(right))?)
            {
                (Ok(left), Ok(right)) => call.callee.call(&[left, right], self.meter),
                (Err(error), _) | (_, Err(error)) => call.callee.pass_on(error, self.meter),
            },
            (_, all) => {
                let values: Vec<_> =
                    all.iter().map(|each| self.value(each)).collect::<Result<_, _>>()?;
                call.callee.call(&values, self.meter)
            }
        }
    }

    /// `None` if it is to be left out.
    fn item(&mut self, item: &'a Item) -> Result<Option<Value>, Stop> {
        match self.value(&item.value)? {
            value if !item.is_optional => Ok(Some(value)),
            Value::Optional(inner) => Ok(inner.as_deref().cloned()),
            other => Err(format!(
                "cannot initialize optional list element from non-optional value {other}"
            )
            .into()),
        }
    }

    fn list(&mut self, items: &'a [Item]) -> Outcome {
        self.meter.charge(LIST_COST)?;
        self.meter.reserve(items.len() * ITEM_BYTES)?;
        let values: Vec<_> = items
            .iter()
            .filter_map(|item| self.item(item).transpose())
            .collect::<Result<_, _>>()?;
        Value::list(values).unless_too_deep()
    }

    fn entries(&mut self, written: &'a [(Expr, Item)], cost: u64) -> Result<Entries, Stop> {
        self.meter.charge(cost)?;
        self.meter.reserve(written.len() * ENTRY_BYTES)?;
        let mut entries = Entries::default();
        for (key, item) in written {
            let key = self.value(key)?;
            self.meter.scan(key.text_bytes())?;
            match self.item(item)? {
                Some(value) => entries.insert(key.into_key()?, value),
                None => entries.swap_remove(&key),
            };
        }
        Ok(entries)
    }

    fn message(&mut self, name: &str, fields: &'a [(Expr, Item)]) -> Outcome {
        let fields = self.entries(fields, MESSAGE_COST)?;
        Message::named(name).ok_or_else(Stop::no_overload)?.build(&fields, self.meter)
    }

    fn run_macro(&mut self, over: &'a Loop) -> Outcome {
        let (range, outer) = (self.value(&over.range), self.locals.len());
        self.locals.extend(over.names.iter().map(|name| (name.as_str(), Value::Null)));
        let outcome = range.clone().and_then(|range| match over.purpose.is_for_optional() {
            true => self.map_optional(over, range, outer),
            false => self.iterate(over, &range, outer),
        });
        self.locals.truncate(outer);
        match survived(outcome)? {
            Err(error) if over.purpose == Purpose::Sort => over.sorter.pass_on(error, self.meter),
            Ok(keys) if over.purpose == Purpose::Sort => {
                over.sorter.call(&[range?, keys], self.meter)
            }
            outcome => outcome?.unless_too_deep(),
        }
    }

    fn map_optional(&mut self, over: &'a Loop, range: Value, slot: usize) -> Outcome {
        self.meter.charge(2)?;
        self.locals[slot].1 = match range {
            Value::Optional(Some(inner)) => Value::clone(&inner),
            Value::Optional(None) => return Ok(range),
            _ => return Err(format!("no such overload: hasValue({})", range.type_name()).into()),
        };
        // Kubernetes evaluates the optional a second time, and pays for it.
        let own = self.locals.split_off(slot);
        let again = self.value(&over.range);
        self.locals.extend(own);
        self.meter.charge((over.purpose == Purpose::OptMap).into())?;
        let mapped = again.and_then(|_| self.value(&over.body))?;
        Ok(rewrapped(if over.purpose == Purpose::OptMap {
            Value::optional(Some(mapped))
        } else {
            mapped
        }))
    }

    /// The macro's names are the locals from `slot` on.
    fn iterate(&mut self, over: &'a Loop, range: &Value, slot: usize) -> Outcome {
        let has_two = over.names.len() == 2;
        let pairs: &mut dyn Iterator<Item = (Value, &Value)> = match range {
            Value::List(list) if has_two => &mut (0..).map(Value::Int).zip(&list.items),
            Value::List(list) => &mut list.items.iter().map(|item| (item.clone(), item)),
            Value::Map(map) => &mut map.entries().iter().map(|(key, value)| (key.clone(), value)),
            _ if has_two => {
                return Err(
                    format!("unsupported comprehension range type: {}", range.go_type()).into()
                );
            }
            _ => return Err(format!("got '{}', expected iterable type", range.go_type()).into()),
        };
        let mut gathering = Gathering::new(over, self.meter);
        for (first, second) in pairs {
            if !gathering.goes_on()? {
                break;
            }
            self.locals[slot].1 = first;
            if has_two {
                self.locals[slot + 1].1 = second.clone();
            }
            match over.filter.as_ref().map(|filter| survived(self.truth(filter))).transpose()? {
                Some(Ok(false)) => {}
                Some(Err(error)) => gathering.fail(error),
                _ => {
                    let body = survived(self.value(&over.body))?;
                    gathering.add(&self.locals[slot].1, body)?;
                }
            }
        }
        gathering.finish()
    }
}
