//! The functions on arrays, sets and objects, and those that ask for a type.

use super::given::{Function, Given, NoResult, OrUndefined, Outcome, ok, require};
use crate::engine::rego::value::{ITEM_BYTES, Value};

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "count" => |given| match &given[0] {
            Value::String(text) => ok(text.chars().count()),
            Value::Object(fields) => ok(fields.len()),
            _ => ok(given.items(0)?.len()),
        },
        "max" => |given| {
            given.items(0)?.iter().max_by(|one, other| one.compare(other)).cloned().defined()
        },
        "min" => min,
        "sort" => |given| {
            let mut items = given.items(0)?.to_vec();
            items.sort();
            Ok(Value::array(items))
        },
        "all" => |given| ok(given.items(0)?.iter().all(|item| *item == Value::Bool(true))),
        "any" => |given| ok(given.items(0)?.contains(&Value::Bool(true))),
        "internal.member_2" => |given| match &given[1] {
            Value::Set(_) => ok(given[1].get(&given[0]).is_some()),
            other => ok(other.entries().any(|(_, item)| item.equals(&given[0]))),
        },
        "internal.member_3" => |given| {
            let found = given[2].get(&given[0]).filter(|_| given.set(2).is_err());
            ok(found.is_some_and(|value| value.equals(&given[1])))
        },
        "array.concat" => |given| {
            let (one, other) = (given.array(0)?, given.array(1)?);
            given.afford(one.len() + other.len(), ITEM_BYTES)?;
            Ok(Value::array([one, other].concat()))
        },
        "array.flatten" => |given| {
            given.collect(given.array(0)?.iter().flat_map(|item| match item {
                Value::Array(inner) => inner.iter().cloned(),
                other => std::slice::from_ref(other).iter().cloned(),
            }))
        },
        "array.reverse" => |given| Ok(Value::array(given.array(0)?.iter().rev().cloned())),
        "array.slice" => |given| {
            let items = given.array(0)?;
            let end = given.whole(2)?.clamp(0, items.len() as i64);
            Ok(Value::array(items[given.whole(1)?.clamp(0, end) as usize..end as usize].to_vec()))
        },
        "or" => |given| Ok(Value::set([given.set(0)?, given.set(1)?].concat())),
        "and" => |given| given.set(1).and_then(|_| common(given.values)),
        "set_diff" => |given| {
            let (members, _) = (given.set(0)?, given.set(1)?);
            Ok(Value::set(members.iter().filter(|it| given[1].get(it).is_none()).cloned()))
        },
        "intersection" => |given| common(given.set(0)?),
        "union" => |given| {
            let sets = sets(given.set(0)?)?;
            given.afford(sets.iter().map(|members| members.len()).sum(), ITEM_BYTES)?;
            Ok(Value::set(sets.concat()))
        },
        "object.get" => |given| {
            let (object, path) = (given.object(0)?, given.array(1).unwrap_or(&given.values[1..2]));
            Ok(object.dig(path).unwrap_or(&given[2]).clone())
        },
        "object.keys" => {
            |given| Ok(Value::set(given.fields(0)?.iter().map(|(key, _)| key.clone())))
        }
        "object.filter" => |given| with_keys(given, true),
        "object.remove" => |given| with_keys(given, false),
        "object.union" => |given| {
            given.afford(1, given[0].weight().min(given[1].weight()))?;
            Ok(given.object(0)?.overlaid(given.object(1)?))
        },
        "object.union_n" => |given| {
            given.array(0)?.iter().try_fold(Value::object([]), |whole, next| {
                given.afford(1, whole.weight().min(next.weight()))?;
                given.budget.work(whole.weight())?;
                next.fields().map(|_| whole.overlaid(next)).defined()
            })
        },
        "object.subset" => |given| match (&given[0], &given[1]) {
            (Value::Array(items), Value::Set(members)) => {
                // OPA counts an item each time that it occurs.
                let found = items.iter().filter(|item| given[1].get(item).is_some());
                ok(!items.is_empty()
                    && match members.len() {
                        0 => true,
                        wanted => found.count() >= wanted,
                    })
            }
            (whole, part) => {
                require(whole.depth() > 0 && whole.type_name() == part.type_name())?;
                ok(includes(given, whole, part)?)
            }
        },
        "type_name" => |given| ok(given[0].type_name()),
        "is_array" | "is_boolean" | "is_null" | "is_number" | "is_object" | "is_set"
        | "is_string" => |given| ok(given.name.ends_with(given[0].type_name())),
        "cast_array" => |given| Ok(Value::array(given.items(0)?.to_vec())),
        "cast_set" => |given| Ok(Value::set(given.items(0)?.to_vec())),
        "cast_boolean" | "cast_null" | "cast_object" | "cast_string" => {
            |given| given.name.ends_with(given[0].type_name()).then(|| given[0].clone()).defined()
        }
        _ => return None,
    })
}

/// In a set, OPA takes null for "none so far".
fn min(given: &Given<'_>) -> Outcome {
    let items = match given.items(0)? {
        [Value::Null, rest @ ..] if !rest.is_empty() && given.set(0).is_ok() => rest,
        items => items,
    };
    items.iter().rev().min_by(|one, other| one.compare(other)).cloned().defined()
}

fn sets(all: &[Value]) -> Outcome<Vec<&[Value]>> {
    let members =
        |each| if let Value::Set(members) = each as &Value { Some(&**members) } else { None };
    all.iter().map(members).collect::<Option<_>>().defined()
}

fn common(all: &[Value]) -> Outcome {
    let first = sets(all)?.first().copied().unwrap_or_default();
    Ok(Value::set(
        first.iter().filter(|it| all[1..].iter().all(|set| set.get(it).is_some())).cloned(),
    ))
}

fn with_keys(given: &Given<'_>, are_kept: bool) -> Outcome {
    let keys = match &given[1] {
        Value::Array(items) => Value::set(items.to_vec()),
        keyed @ (Value::Set(_) | Value::Object(_)) => keyed.clone(),
        _ => return Err(NoResult::Undefined),
    };
    let fields = given.fields(0)?.iter();
    Ok(Value::object(fields.filter(|(key, _)| keys.get(key).is_some() == are_kept).cloned()))
}

fn includes(given: &Given<'_>, whole: &Value, part: &Value) -> Outcome<bool> {
    match (whole, part) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, inner) in fields.iter() {
                match whole.get(key) {
                    Some(outer) if includes(given, outer, inner)? => {}
                    _ => return Ok(false),
                }
            }
            Ok(true)
        }
        (Value::Set(_), Value::Set(members)) => {
            Ok(members.iter().all(|it| whole.get(it).is_some()))
        }
        (Value::Array(items), Value::Array(run)) if !run.is_empty() => {
            for window in items.windows(run.len()) {
                given.budget.work(part.weight())?;
                if window == &**run {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        (Value::Array(_), Value::Array(_)) => Ok(true),
        _ => Ok(whole.equals(part)),
    }
}
