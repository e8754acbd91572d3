//! What the library is made of: functions with their signatures, their work and their cost.

use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::value::{ITEM_BYTES, Outcome, Value};

pub type Run = fn(&Arguments<'_>) -> Outcome;
pub type Cost = fn(&[Value]) -> u64;

/// Several of these may share a name.
#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    /// Whether its first argument is written before it, with a dot.
    pub is_method: bool,
    /// As in `string, int -> string; $, $ -> bool`, with each of `variants` for the `$`.
    pub signatures: &'static str,
    pub variants: &'static str,
    pub run: Run,
    pub cost: Cost,
    /// Whether a call costs 1 where the checker could not tell that it means this overload.
    pub is_cheap_if_dynamic: bool,
    /// Whether it is called with any arguments, and has its own words for the wrong ones.
    pub takes_anything: bool,
    /// Whether the API server takes it in a new expression only from Kubernetes 1.35.
    pub is_new: bool,
}

pub const fn function(name: &'static str, signatures: &'static str, run: Run) -> Function {
    Function {
        name,
        is_method: false,
        signatures,
        variants: "",
        run,
        cost: |_| 1,
        is_cheap_if_dynamic: false,
        takes_anything: false,
        is_new: false,
    }
}

pub const fn method(name: &'static str, signatures: &'static str, run: Run) -> Function {
    Function { is_method: true, ..function(name, signatures, run) }
}

impl Function {
    pub const fn for_each(self, variants: &'static str) -> Self {
        Self { variants, ..self }
    }

    pub const fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    pub const fn costing_if_known(self, cost: Cost) -> Self {
        Self { cost, is_cheap_if_dynamic: true, ..self }
    }

    pub const fn taking_anything(self) -> Self {
        Self { takes_anything: true, ..self }
    }

    pub const fn new_in_1_35(self) -> Self {
        Self { is_new: true, ..self }
    }
}

pub struct Arguments<'a> {
    pub name: &'static str,
    pub values: &'a [Value],
    pub meter: &'a Meter,
}

impl<'a> Arguments<'a> {
    pub fn get(&self, at: usize) -> Result<&'a Value, Stop> {
        self.values.get(at).ok_or_else(Stop::no_overload)
    }

    pub fn pair(&self) -> Result<(&'a Value, &'a Value), Stop> {
        Ok((self.get(0)?, self.get(1)?))
    }

    pub fn text(&self, at: usize) -> Result<&'a str, Stop> {
        if let Value::String(text) = self.get(at)? { Ok(text) } else { Err(Stop::no_overload()) }
    }

    pub fn int(&self, at: usize) -> Result<i64, Stop> {
        if let Value::Int(value) = self.get(at)? { Ok(*value) } else { Err(Stop::no_overload()) }
    }

    pub fn items(&self, at: usize) -> Result<&'a [Value], Stop> {
        if let Value::List(list) = self.get(at)? {
            Ok(&list.items)
        } else {
            Err(Stop::no_overload())
        }
    }

    /// An optional count, where a negative one means any number.
    pub fn limit(&self, at: usize) -> usize {
        self.int(at).ok().and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX)
    }

    /// The error for a first argument whose type has no such operation at all.
    pub fn not_an_operand(&self) -> Stop {
        match self.values.first() {
            Some(Value::String(_) | Value::Duration(_) | Value::Timestamp(_)) => {
                Stop::no_overload()
            }
            _ => format!("no such overload: {}", self.name).into(),
        }
    }

    /// Makes a list, minding the memory.
    pub fn list(&self, items: impl IntoIterator<Item = Value>) -> Outcome {
        let counted = items.into_iter().map(|item| self.meter.reserve(ITEM_BYTES).map(|()| item));
        Ok(Value::keyed_list(counted.collect::<Result<_, _>>()?, None))
    }

    /// Makes a string, minding the memory.
    pub fn string(&self, text: &str) -> Outcome {
        self.meter.reserve(text.len() + ITEM_BYTES).map(|()| text.into())
    }

    pub fn strings<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Outcome {
        self.list(texts.into_iter().map(|text| self.string(text)).collect::<Result<Vec<_>, _>>()?)
    }
}

/// The size by which Kubernetes reckons a cost.
pub fn size_at(values: &[Value], at: usize) -> u64 {
    match values.get(at) {
        Some(Value::Optional(Some(inner))) => size_at(std::slice::from_ref(inner), 0),
        value => value.and_then(Value::size).map_or(1, |size| size as u64),
    }
}

/// The cost of reading so many characters, with Go's rounding.
pub fn reading(size: u64) -> u64 {
    (size as f64 * 0.1).ceil() as u64
}

pub fn one_pass(values: &[Value]) -> u64 {
    reading(size_at(values, 0))
}

pub fn two_passes(values: &[Value]) -> u64 {
    reading(2 * size_at(values, 0))
}

pub fn matching(text: u64, pattern: u64) -> u64 {
    reading(1 + text).saturating_mul(pattern.div_ceil(4))
}
