//! The built-in functions that `regorus` lacks, or that it gets wrong.

use anyhow::bail;
use regorus::{Engine, Value};

use super::sprintf::sprintf;
use crate::schema::Pattern;

/// `None` is undefined, as for an argument of the wrong type.
type Function = fn(&[Value]) -> Option<Value>;

const DEPRECATED: [(&str, u8, Function); 10] = [
    ("all", 1, |given| {
        Some(members(&given[0])?.iter().all(|each| *each == Value::Bool(true)).into())
    }),
    ("any", 1, |given| Some(members(&given[0])?.contains(&Value::Bool(true)).into())),
    ("cast_array", 1, |given| Some(members(&given[0])?.into())),
    ("cast_boolean", 1, |given| given[0].as_bool().ok().map(|_| given[0].clone())),
    ("cast_null", 1, |given| (given[0] == Value::Null).then_some(Value::Null)),
    ("cast_object", 1, |given| given[0].as_object().ok().map(|_| given[0].clone())),
    ("cast_set", 1, |given| Some(set_of(members(&given[0])?))),
    ("cast_string", 1, |given| given[0].as_string().ok().map(|_| given[0].clone())),
    ("re_match", 2, matches),
    ("set_diff", 2, |given| {
        let (all, others) = (given[0].as_set().ok()?, given[1].as_set().ok()?);
        Some(set_of(all.iter().filter(|each| !others.contains(each)).cloned().collect()))
    }),
];

pub fn add_to(engine: &mut Engine) -> anyhow::Result<()> {
    for (name, arity, function) in
        DEPRECATED.into_iter().chain([("regex.match", 2, matches as Function)])
    {
        let call = move |given: Vec<Value>| Ok(function(&given).unwrap_or(Value::Undefined));
        engine.add_extension(name.into(), arity, Box::new(call))?;
    }
    engine.add_extension(
        "sprintf".into(),
        2,
        Box::new(|given: Vec<Value>| sprintf(&given[0], &given[1])),
    )?;
    for (name, arity) in [("external_data", 1), ("http.send", 1), ("net.cidr_overlap", 2)] {
        engine.add_extension(
            name.into(),
            arity,
            Box::new(move |_| bail!("only Gatekeeper can call {name}")),
        )?;
    }
    Ok(())
}

fn members(collection: &Value) -> Option<Vec<Value>> {
    match collection {
        Value::Array(items) => Some(items.iter().cloned().collect()),
        Value::Set(items) => Some(items.iter().cloned().collect()),
        _ => None,
    }
}

fn set_of(members: Vec<Value>) -> Value {
    members.into_iter().collect::<std::collections::BTreeSet<_>>().into()
}

/// With Go's syntax for the pattern.
fn matches(given: &[Value]) -> Option<Value> {
    Some(Pattern::new(given[0].as_string().ok()?).matches(given[1].as_string().ok()?)?.into())
}
