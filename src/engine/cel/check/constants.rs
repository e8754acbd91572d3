//! Works out the constants that Kubernetes does before any request. They then cost nothing, and an
//! error in one fails the whole expression, even in a branch that is never taken.

use crate::engine::cel::issue::{Cause, Failure, Issue};
use crate::engine::cel::library::patterns;
use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::syntax::{Call, Expr, Item, Kind};
use crate::engine::cel::value::Value;
use crate::schema::Pattern;

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

pub fn fold(expr: &mut Expr) -> Result<(), Failure> {
    expr.children().into_iter().try_for_each(fold)?;
    let plain = |item: &Item| item.value.constant().filter(|_| !item.is_optional).cloned();
    let value = match &expr.kind {
        Kind::List(items) => items.iter().map(plain).collect::<Option<Vec<_>>>().map(Value::list),
        Kind::Map(entries) => {
            let entry = |(key, item): &(Expr, Item)| {
                key.constant()?.clone().into_key().ok().zip(plain(item))
            };
            entries.iter().map(entry).collect::<Option<_>>().map(Value::map)
        }
        Kind::Call(call) => called(expr.at, call)?,
        Kind::Access(access) => match access.key.constant().filter(|key| !key.is_index()) {
            Some(key) => {
                let message = format!("invalid qualifier type: {}", key.go_type());
                return Err(Failure::Unplannable(Issue::new(
                    access.key.at,
                    message,
                    Cause::Constant,
                )));
            }
            None => None,
        },
        _ => None,
    };
    if let Some(value) = value {
        expr.kind = Kind::Constant(value);
    }
    Ok(())
}

fn called(at: usize, call: &Call) -> Result<Option<Value>, Failure> {
    let constant = |at: usize| call.arguments.get(at).and_then(Expr::constant);
    match (call.name.as_str(), constant(0), constant(1)) {
        ("@in", _, Some(Value::List(list))) if list.items.is_empty() && call.callee.is_known() => {
            Ok(Some(false.into()))
        }
        ("matches" | "find" | "findAll", _, Some(Value::String(pattern))) => {
            match Pattern::new(pattern).fault() {
                Some(fault) => Err(Failure::Unplannable(Issue::new(
                    at,
                    patterns::error(pattern, &fault),
                    Cause::Pattern(fault),
                ))),
                None => Ok(None),
            }
        }
        (name, Some(value), _) if CONVERSIONS.contains(&name) => {
            match call.callee.call(std::slice::from_ref(value), &Meter::default()) {
                Err(Stop::Error(message)) => {
                    Err(Failure::Unplannable(Issue::new(at, message, Cause::Constant)))
                }
                outcome => Ok(outcome.ok()),
            }
        }
        _ => Ok(None),
    }
}
