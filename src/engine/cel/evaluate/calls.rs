//! Functions and operators on values. The common ones are here; the rest go to the library.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::{Context, ExecutionError, IdedExpr, Value};

use super::values::{self, Evaluated, Stop, weight};
use crate::engine::obstacle::Obstacle;
use crate::engine::patterns;

/// Whether `prefix.f(x)` names a function, and calls no method.
pub fn is_namespace(prefix: &str) -> bool {
    ["format", "ip", "jsonpatch", "lists", "optional", "sets", "strings"].contains(&prefix)
}

pub fn type_named(name: &str) -> Value {
    Value::Function(Arc::new(name.to_owned()), None)
}

/// The steps to charge before a call.
pub fn cost(name: &str, given: &[Value], most: usize) -> usize {
    const ITEMS_PER_STEP: usize = 64;
    let all = || given.iter().map(|value| weight(value, most));
    match (name, given) {
        ("dyn" | "size" | "type" | "hasValue" | "value", _) | ("@in", [_, Value::Map(_)]) => 0,
        ("_==_" | "_!=_", [left, right]) => {
            weight(left, weight(right, most)).min(weight(right, most))
        }
        ("_+_", [Value::List(left), Value::List(right)]) => {
            left.len() / ITEMS_PER_STEP + right.len()
        }
        ("lists.range", [Value::Int(count)]) => usize::try_from(*count).unwrap_or(0),
        ("replace" | "join", _) => all().fold(1, usize::saturating_mul),
        _ => all().sum(),
    }
}

/// A method's target comes first in `given`.
pub fn call(name: &str, is_method: bool, given: Vec<Value>) -> Evaluated {
    use Value::{Bool, Int, List, Map, String};
    let ordered = |left: &Value, right, holds: fn(Ordering) -> bool| match left.partial_cmp(right) {
        Some(order) if *left != Value::Null => Ok(Bool(holds(order))),
        _ => Err(Stop::mistyped(name)),
    };
    let size = |count: usize| Int(count as i64);
    Ok(match (name, &given[..]) {
        ("dyn", [value]) => value.clone(),
        ("!_", [Bool(value)]) => Bool(!value),
        ("_==_", [left, right]) => Bool(left == right),
        ("_!=_", [left, right]) => Bool(left != right),
        ("_<_", [left, right]) => ordered(left, right, Ordering::is_lt)?,
        ("_<=_", [left, right]) => ordered(left, right, Ordering::is_le)?,
        ("_>_", [left, right]) => ordered(left, right, Ordering::is_gt)?,
        ("_>=_", [left, right]) => ordered(left, right, Ordering::is_ge)?,
        ("@in", [item, List(items)]) => Bool(items.contains(item)),
        ("@in", [key, whole @ Map(_)]) => Bool(matches!(values::part(whole, key), Ok(Some(_)))),
        ("_+_", [String(left), String(right)]) => [left.as_str(), right].concat().into(),
        ("_+_", [List(left), List(right)]) => values::list([&left[..], right].concat()),
        // These come from an object, so no type check can have met them first.
        ("_+_", [String(_), Map(_) | Value::Null]) => {
            return Err(Stop::Error("no such overload".into()));
        }
        ("_/_", [Int(_), Int(0)]) => return Err(Stop::Error("division by zero".into())),
        ("_%_", [Int(_), Int(0)]) => return Err(Stop::Error("modulus by zero".into())),
        ("size", [String(text)]) => size(text.chars().count()),
        ("size", [List(items)]) => size(items.len()),
        ("size", [Map(entries)]) => size(entries.map.len()),
        ("startsWith", [String(text), String(part)]) => Bool(text.starts_with(&**part)),
        ("endsWith", [String(text), String(part)]) => Bool(text.ends_with(&**part)),
        ("contains", [String(text), String(part)]) => Bool(text.contains(&**part)),
        ("matches", [String(text), String(pattern)]) => match patterns::compiled(pattern) {
            Ok(regex) => Bool(regex.is_match(text)),
            Err(_) => return Err(failed(format!("{pattern:?} is no regular expression"))),
        },
        ("string", [Bool(value)]) => value.to_string().into(),
        ("bool", [Bool(value)]) => Bool(*value),
        ("bool", [String(text)]) => match text.as_str() {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Bool(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Bool(false),
            _ => return Err(Stop::mistyped(name)),
        },
        ("type", [value]) => type_named(match value {
            Value::Null => "null_type",
            Value::Float(_) => "double",
            Value::Function(..) => "type",
            other => return Ok(type_named(&other.type_of().to_string())),
        }),
        ("@in" | "contains" | "size", [.., Value::Null] | [List(_) | Map(_), _]) => {
            return Err(Stop::mistyped(name));
        }
        _ => return in_library(name, is_method, given),
    })
}

fn in_library(name: &str, is_method: bool, given: Vec<Value>) -> Evaluated {
    static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());
    if given.iter().any(holds_a_type) {
        return Err(Stop::mistyped(name));
    }
    let (mut scope, mut args) = (LIBRARY.new_inner_scope(), Vec::new());
    for (at, value) in given.into_iter().enumerate() {
        let name = format!("@{at}");
        scope.add_variable_from_value(&name, value);
        args.push(IdedExpr { id: 0, expr: Expr::Ident(name) });
    }
    let target = is_method.then(|| Box::new(args.remove(0)));
    let call = Expr::Call(CallExpr { func_name: name.to_owned(), target, args });
    scope.resolve(&IdedExpr { id: 0, expr: call }).map_err(|error| match error {
        ExecutionError::UndeclaredReference(_) => Stop::Unjudged(Obstacle::needs(name)),
        ExecutionError::FunctionError { message, .. } => failed(format!("{name}: {message}")),
        ExecutionError::Overflow(..) => failed("a number overflows".into()),
        _ => Stop::mistyped(name),
    })
}

/// The library cannot take one.
fn holds_a_type(value: &Value) -> bool {
    match value {
        Value::Function(..) => true,
        Value::List(items) => items.iter().any(holds_a_type),
        Value::Map(entries) => entries.map.values().any(holds_a_type),
        _ => false,
    }
}

/// The library's errors are not those of Kubernetes, so none of them is taken for a violation.
fn failed(message: String) -> Stop {
    Stop::Unjudged(Obstacle::Failed(format!("its CEL stops with an error: {message}")))
}
