//! CEL's values: from JSON, into their parts, and what takes the place of one.

use std::sync::Arc;

use kube_cel::cel::Value;
use kube_cel::cel::objects::{Key, Map, OptionalValue};
use serde_json::Value as Json;

use crate::engine::obstacle::Obstacle;

/// What the expressions see of one request.
pub struct Activation {
    pub object: Datum,
    pub old_object: Datum,
    pub request: Datum,
    /// Gatekeeper gives null, and the API server gives the Namespace. `None` where either may judge.
    pub namespace: Option<Datum>,
}

pub struct Datum(pub(super) Value);

impl Datum {
    pub fn new(json: &Json) -> Self {
        Self(converted(json))
    }
}

fn converted(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::Int(whole),
            None => number.as_f64().map_or(Value::Null, Value::Float),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => list(items.iter().map(converted).collect()),
        Json::Object(fields) => {
            map(fields.iter().map(|(key, value)| (key.as_str().into(), converted(value))))
        }
    }
}

/// Either is outweighed by the other side of `&&` or `||`, if that decides.
#[derive(Clone)]
pub enum Stop {
    /// An error that Kubernetes meets too, in its words.
    Error(String),
    Unjudged(Obstacle),
}

pub type Evaluated<T = Value> = Result<T, Stop>;

impl Stop {
    /// Kubernetes may meet this at compile time, at run time or not at all.
    pub fn mistyped(operation: &str) -> Self {
        let operation = operation.trim_matches(['_', '@']);
        let why = format!("its CEL applies `{operation}` to a value of the wrong type");
        Self::Unjudged(Obstacle::Failed(why))
    }
}

pub fn list(items: Vec<Value>) -> Value {
    Value::List(Arc::new(items))
}

pub fn map(entries: impl IntoIterator<Item = (Key, Value)>) -> Value {
    Value::Map(Map { map: Arc::new(entries.into_iter().collect()) })
}

pub fn key(value: Value) -> Evaluated<Key> {
    value.try_into().map_err(|_| Stop::mistyped("{}"))
}

pub fn optional(value: Option<Value>) -> Value {
    Value::Opaque(Arc::new(value.map_or_else(OptionalValue::none, OptionalValue::of)))
}

pub fn as_optional(value: &Value) -> Option<Option<&Value>> {
    match value {
        Value::Opaque(opaque) => opaque.downcast_ref().map(OptionalValue::value),
        _ => None,
    }
}

/// A field, an entry or an item. Whatever is neither a map nor a list has none.
pub fn part<'v>(whole: &'v Value, index: &Value) -> Evaluated<Option<&'v Value>> {
    Ok(match (whole, index) {
        (Value::Map(entries), _) => entries.get(&key(index.clone())?),
        (Value::List(items), Value::Int(at)) => {
            usize::try_from(*at).ok().and_then(|at| items.get(at))
        }
        (Value::List(items), Value::UInt(at)) => {
            usize::try_from(*at).ok().and_then(|at| items.get(at))
        }
        (Value::List(_), _) => return Err(Stop::mistyped("[]")),
        _ => None,
    })
}

/// `whole[index]` or `whole.index`. After an optional, all that follows is optional.
pub fn select(whole: &Value, index: &Value, is_optional: bool) -> Evaluated {
    match as_optional(whole) {
        Some(None) => return Ok(optional(None)),
        Some(Some(inner)) => return select(inner, index, true),
        None => {}
    }
    match (part(whole, index)?.cloned(), whole) {
        (found, _) if is_optional => Ok(optional(found)),
        (Some(found), _) => Ok(found),
        (None, Value::List(_)) => {
            Err(Stop::Error(format!("index out of bounds: {}", key(index.clone())?)))
        }
        (None, _) => Err(Stop::Error(format!("no such key: {}", key(index.clone())?))),
    }
}

/// Each index or key with its value. Keys are sorted, where Kubernetes has no fixed order.
pub fn entries(range: &Value) -> Evaluated<Vec<(Value, Value)>> {
    match range {
        Value::List(items) => Ok((0..).map(Value::Int).zip(items.iter().cloned()).collect()),
        Value::Map(entries) => {
            let mut sorted: Vec<_> = entries.map.iter().collect();
            sorted.sort_by_key(|(key, _)| *key);
            Ok(sorted.into_iter().map(|(key, value)| (key.into(), value.clone())).collect())
        }
        _ => Err(Stop::mistyped("a macro")),
    }
}

/// Roughly the steps that it takes to copy or compare a value, counted no further than `most`.
pub fn weight(value: &Value, most: usize) -> usize {
    const BYTES_PER_STEP: usize = 64;
    let add = |sum: usize, part| if sum > most { sum } else { sum + weight(part, most - sum) };
    match value {
        Value::String(text) => 1 + text.len() / BYTES_PER_STEP,
        Value::Bytes(bytes) => 1 + bytes.len() / BYTES_PER_STEP,
        Value::List(items) => items.iter().fold(1, add),
        Value::Map(entries) => entries.map.values().fold(1, add),
        _ => as_optional(value).flatten().into_iter().fold(1, add),
    }
}
