//! CEL's operators, under the names that its errors give them.

use std::cmp::Ordering;

use super::function::{Arguments, Function, Run, function, method, reading, size_at};
use crate::engine::cel::compare::{all, contains, equal, has_order, order, refuses_comparison};
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{ITEM_BYTES, List, Outcome, Value};

const OVERFLOW: &str = "integer overflow";
const UNSIGNED_OVERFLOW: &str = "unsigned integer overflow";

const fn operator(name: &'static str, signatures: &'static str, run: Run) -> Function {
    function(name, signatures, run).taking_anything()
}

/// The evaluator does the work of these, since it must not evaluate all of their operands.
const fn declared(name: &'static str, signatures: &'static str) -> Function {
    function(name, signatures, |_| Err(Stop::no_overload()))
}

const fn comparison(name: &'static str) -> Function {
    let signatures = "bool, bool -> bool; int, int -> bool; int, double -> bool; int, uint -> bool; \
        uint, uint -> bool; uint, double -> bool; uint, int -> bool; \
        double, double -> bool; double, int -> bool; double, uint -> bool; \
        string, string -> bool; bytes, bytes -> bool; timestamp, timestamp -> bool; duration, duration -> bool";
    operator(name, signatures, compare).costing_if_known(shorter_pass)
}

pub const FUNCTIONS: &[Function] = &[
    declared("_?_:_", "bool, A, A -> A"),
    declared("_[_]", "list(A), int -> A; map(A, B), A -> B"),
    declared(
        "_[_]",
        "optional(list(A)), int -> optional(A); optional(map(A, B)), A -> optional(B)",
    ),
    declared("_[?_]", "list(A), int -> optional(A); optional(list(A)), int -> optional(A)"),
    declared("_[?_]", "map(A, B), A -> optional(B); optional(map(A, B)), A -> optional(B)"),
    declared("cel.@mapInsert", "map(A, B), A, B -> map(A, B); map(A, B), map(A, B) -> map(A, B)"),
    operator("!_", "bool -> bool", |a| match a.get(0)? {
        Value::Bool(value) => Ok((!value).into()),
        _ => Err(Stop::no_overload()),
    }),
    operator("_==_", "A, A -> bool", |a| match a.pair()? {
        (left, right) if refuses_comparison(left, right) => Err(Stop::no_overload()),
        (left, right) => equal(left, right, a.meter).map(Value::Bool),
    })
    .costing(shorter_pass),
    operator("_!=_", "A, A -> bool", |a| Ok((!equal(a.get(0)?, a.get(1)?, a.meter)?).into()))
        .costing(shorter_pass),
    comparison("_<_"),
    comparison("_<=_"),
    comparison("_>_"),
    comparison("_>=_"),
    operator("_+_", "$, $ -> $", add)
        .for_each("bytes string")
        .costing_if_known(|values| reading(size_at(values, 0) + size_at(values, 1))),
    operator("_+_", "$, $ -> $", add).for_each("double duration int list(A) uint"),
    operator("_+_", "duration, timestamp -> timestamp; timestamp, duration -> timestamp", add),
    operator("_-_", "$, $ -> $", subtract).for_each("double duration int uint"),
    operator("_-_", "timestamp, duration -> timestamp; timestamp, timestamp -> duration", subtract),
    operator("_*_", "$, $ -> $", |a| {
        arithmetic(a, i64::checked_mul, u64::checked_mul, |a, b| a * b)
    })
    .for_each("double int uint"),
    operator("_/_", "$, $ -> $", |a| match a.pair()? {
        (Value::Int(_), Value::Int(0)) | (Value::Uint(_), Value::Uint(0)) => {
            Err("division by zero".into())
        }
        _ => arithmetic(a, i64::checked_div, u64::checked_div, |a, b| a / b),
    })
    .for_each("double int uint"),
    operator("_%_", "$, $ -> $", |a| match a.pair()? {
        (Value::Int(_), Value::Int(0)) | (Value::Uint(_), Value::Uint(0)) => {
            Err("modulus by zero".into())
        }
        (Value::Double(_), _) => Err(a.not_an_operand()),
        _ => arithmetic(a, i64::checked_rem, u64::checked_rem, |a, b| a % b),
    })
    .for_each("int uint"),
    operator("-_", "double -> double; int -> int", |a| match *a.get(0)? {
        Value::Int(value) => Ok(Value::Int(value.checked_neg().ok_or(OVERFLOW)?)),
        Value::Duration(value) => Ok(Value::Duration(value.checked_neg().ok_or(OVERFLOW)?)),
        Value::Double(value) => Ok(Value::Double(-value)),
        Value::Bool(_) => Err(Stop::no_overload()),
        _ => Err(a.not_an_operand()),
    }),
    operator("@in", "A, list(A) -> bool", is_in).costing_if_known(|values| size_at(values, 1)),
    operator("@in", "A, map(A, B) -> bool", is_in),
    operator("size", "$ -> int", size).for_each("bytes list(A) map(A,B) string"),
    method("size", "$ -> int", size).for_each("bytes list(A) map(A,B) string").taking_anything(),
];

fn shorter_pass(values: &[Value]) -> u64 {
    reading(size_at(values, 0).min(size_at(values, 1)))
}

fn size(a: &Arguments<'_>) -> Outcome {
    a.get(0)?.size().map(|size| Value::Int(size as i64)).ok_or_else(|| a.not_an_operand())
}

fn is_in(a: &Arguments<'_>) -> Outcome {
    match a.pair()? {
        (item, Value::List(list)) => contains(&list.items, item, a.meter).map(Value::Bool),
        (key, Value::Map(map)) => Ok(map.find(key).is_some().into()),
        _ => Err(Stop::no_overload()),
    }
}

fn compare(a: &Arguments<'_>) -> Outcome {
    let (left, right) = a.pair()?;
    if !has_order(left) {
        return Err(a.not_an_operand());
    }
    Ok(Value::Bool(match order(left, right)? {
        Ordering::Less => a.name.contains('<'),
        Ordering::Equal => a.name.contains('='),
        Ordering::Greater => a.name.contains('>'),
    }))
}

fn arithmetic(
    a: &Arguments<'_>,
    int: fn(i64, i64) -> Option<i64>,
    uint: fn(u64, u64) -> Option<u64>,
    double: fn(f64, f64) -> f64,
) -> Outcome {
    use Value::{Double, Int, Uint};
    match a.pair()? {
        (Int(left), Int(right)) => Ok(Int(int(*left, *right).ok_or(OVERFLOW)?)),
        (Uint(left), Uint(right)) => Ok(Uint(uint(*left, *right).ok_or(UNSIGNED_OVERFLOW)?)),
        (Double(left), Double(right)) => Ok(Double(double(*left, *right))),
        (Int(_) | Uint(_) | Double(_), _) => Err(Stop::no_overload()),
        _ => Err(a.not_an_operand()),
    }
}

pub fn add(a: &Arguments<'_>) -> Outcome {
    use Value::{Bytes, Duration, List, String, Timestamp};
    let (left, right) = a.pair()?;
    a.meter.reserve(left.text_bytes() + right.text_bytes())?;
    match (left, right) {
        (String(left), String(right)) => Ok([&**left, right].concat().into()),
        (Bytes(left), Bytes(right)) => Ok(Bytes([&**left, right].concat().into())),
        (List(left), List(right)) => join_lists(a, left, &right.items),
        (Duration(left), Duration(right)) => {
            Ok(Duration(left.checked_add(*right).ok_or(OVERFLOW)?))
        }
        (Timestamp(time), Duration(span)) | (Duration(span), Timestamp(time)) => {
            time.plus((*span).into()).map(Timestamp)
        }
        (Bytes(_) | List(_), _) => Err(Stop::no_overload()),
        _ => arithmetic(a, i64::checked_add, u64::checked_add, |a, b| a + b),
    }
}

/// In a set or a map, an item takes the place of one that is the same.
fn join_lists(a: &Arguments<'_>, left: &List, right: &[Value]) -> Outcome {
    a.meter.reserve((left.items.len() + right.len()) * ITEM_BYTES)?;
    let Some(keys) = &left.keys else {
        return Ok(Value::list(left.items.iter().chain(right).cloned()));
    };
    let is_same = |own: &Value, other: &Value| match (own, other) {
        (Value::Map(own), Value::Map(other)) if !keys.is_empty() => {
            all(keys.iter(), |key| a.meter.work(1).map(|()| own.find(key) == other.find(key)))
        }
        _ => equal(own, other, a.meter),
    };
    let mut items = left.items.clone();
    'added: for added in right {
        for item in &mut items {
            if is_same(item, added)? {
                *item = added.clone();
                continue 'added;
            }
        }
        items.push(added.clone());
    }
    Ok(Value::keyed_list(items, Some(keys.clone())))
}

fn subtract(a: &Arguments<'_>) -> Outcome {
    use Value::{Duration, Timestamp};
    match a.pair()? {
        (Duration(left), Duration(right)) => {
            Ok(Duration(left.checked_sub(*right).ok_or(OVERFLOW)?))
        }
        (Timestamp(time), Duration(span)) => time.plus(-i128::from(*span)).map(Timestamp),
        (Timestamp(left), Timestamp(right)) => {
            Ok(Duration((left.instant() - right.instant()).try_into().map_err(|_| OVERFLOW)?))
        }
        _ => arithmetic(a, i64::checked_sub, u64::checked_sub, |a, b| a - b),
    }
}
