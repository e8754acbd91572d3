//! Optional values.

use super::function::{Arguments, Function, function, method};
use crate::engine::cel::data::time::Timestamp;
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{Outcome, Value};

pub const FUNCTIONS: &[Function] = &[
    function("optional.of", "A -> optional(A)", |a| some(a.values.first())),
    function("optional.ofNonZeroValue", "A -> optional(A)", |a| {
        some(a.values.first().filter(|value| !is_zero(value)))
    }),
    function("optional.none", "-> optional(A)", |_| some(None)),
    method("hasValue", "optional(A) -> bool", |a| {
        Ok(matches!(a.get(0)?, Value::Optional(Some(_))).into())
    }),
    method("value", "optional(A) -> A", |a| match a.get(0)? {
        Value::Optional(Some(value)) => Ok(Value::clone(value)),
        _ => Err("optional.none() dereference".into()),
    }),
    // The evaluator does these two, since it may not need their arguments.
    method("or", "optional(A), optional(A) -> optional(A)", |_| Err(Stop::no_overload())),
    method("orValue", "optional(A), A -> A", |_| Err(Stop::no_overload())),
    method("first", "list(A) -> optional(A)", |a| some(a.items(0)?.first())),
    method("last", "list(A) -> optional(A)", |a| some(a.items(0)?.last())),
    function("optional.unwrap", "list(optional(A)) -> list(A)", unwrap),
    method("unwrapOpt", "list(optional(A)) -> list(A)", unwrap),
];

fn some(value: Option<&Value>) -> Outcome {
    Ok(Value::optional(value.cloned()))
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Int(0) | Value::Uint(0) | Value::Duration(0) => {
            true
        }
        Value::Double(value) => *value == 0.0,
        // The first instant that there is.
        Value::Timestamp(time) => Timestamp::plus(*time, -1).is_err(),
        _ => value.size() == Some(0),
    }
}

fn unwrap(a: &Arguments<'_>) -> Outcome {
    let mut values = Vec::new();
    a.meter.work(a.items(0)?.len())?;
    for item in a.items(0)? {
        let Value::Optional(inner) = item else {
            return Err(format!("value {item} is not optional").into());
        };
        values.extend(inner.as_deref().cloned());
    }
    a.list(values)
}
