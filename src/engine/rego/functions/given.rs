//! What a built-in function is given, and the ways in which it can have no result.

use std::ops::Index;

use crate::engine::obstacle::Obstacle;
use crate::engine::rego::budget::Budget;
use crate::engine::rego::value::{Fields, ITEM_BYTES, Number, Value};
use crate::gatekeeper::versions::Feature;

pub type Function = fn(&Given<'_>) -> Outcome;
pub type Outcome<T = Value> = Result<T, NoResult>;

pub enum NoResult {
    /// In Gatekeeper, that is all that an error of a built-in function comes to.
    Undefined,
    Obstacle(Box<Obstacle>),
}

impl From<Obstacle> for NoResult {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(Box::new(obstacle))
    }
}

pub trait OrUndefined<T> {
    fn defined(self) -> Outcome<T>;
}

impl<T> OrUndefined<T> for Option<T> {
    fn defined(self) -> Outcome<T> {
        self.ok_or(NoResult::Undefined)
    }
}

pub fn ok(result: impl Into<Value>) -> Outcome {
    Ok(result.into())
}

pub fn require(condition: bool) -> Outcome<()> {
    condition.then_some(()).defined()
}

pub struct Given<'g> {
    pub name: &'static str,
    pub values: &'g [Value],
    pub budget: &'g Budget,
    pub has: &'g dyn Fn(Feature) -> bool,
}

impl Index<usize> for Given<'_> {
    type Output = Value;

    fn index(&self, at: usize) -> &Value {
        &self.values[at]
    }
}

/// An argument of another type makes the call undefined.
impl<'g> Given<'g> {
    pub fn text(&self, at: usize) -> Outcome<&'g str> {
        self.values[at].text().defined()
    }

    pub fn number(&self, at: usize) -> Outcome<&'g Number> {
        number(&self.values[at])
    }

    pub fn whole(&self, at: usize) -> Outcome<i64> {
        self.number(at)?.whole().defined()
    }

    pub fn array(&self, at: usize) -> Outcome<&'g [Value]> {
        require(matches!(self[at], Value::Array(_))).and_then(|()| self.items(at))
    }

    pub fn set(&self, at: usize) -> Outcome<&'g [Value]> {
        require(matches!(self[at], Value::Set(_))).and_then(|()| self.items(at))
    }

    /// Of an array or a set.
    pub fn items(&self, at: usize) -> Outcome<&'g [Value]> {
        self.values[at].items().defined()
    }

    pub fn texts(&self, at: usize) -> Outcome<Vec<&'g str>> {
        self.items(at)?.iter().map(Value::text).collect::<Option<_>>().defined()
    }

    pub fn fields(&self, at: usize) -> Outcome<&'g Fields> {
        self.values[at].fields().defined()
    }

    pub fn object(&self, at: usize) -> Outcome<&'g Value> {
        require(matches!(self[at], Value::Object(_))).map(|()| &self.values[at])
    }

    /// Before it makes so many pieces of this size.
    pub fn afford(&self, count: usize, bytes: usize) -> Outcome<()> {
        Ok(self.budget.afford(count.saturating_mul(bytes))?)
    }

    /// An array of what may be very many items.
    pub fn collect<T: Into<Value>>(&self, items: impl Iterator<Item = T>) -> Outcome {
        let mut bytes = 0;
        let items = items.map(|item| {
            let item = item.into();
            bytes += ITEM_BYTES + item.own_bytes();
            self.budget.afford(bytes).and_then(|()| self.budget.work(item.weight())).map(|()| item)
        });
        Ok(Value::array(items.collect::<Result<Vec<_>, _>>()?))
    }

    /// For a use of the function that only Gatekeeper can evaluate.
    pub fn unsupported(&self, how: &str) -> NoResult {
        Obstacle::needs(&format!("{} {how}", self.name)).into()
    }

    /// Go's strings can hold any bytes, and Rust's cannot.
    pub fn string(&self, bytes: Vec<u8>) -> Outcome<String> {
        String::from_utf8(bytes).map_err(|_| self.unsupported("for bytes that are not text"))
    }
}

pub fn number(value: &Value) -> Outcome<&Number> {
    if let Value::Number(number) = value { Ok(number) } else { Err(NoResult::Undefined) }
}
