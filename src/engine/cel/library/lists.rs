//! Functions of lists, and of lists taken as sets.

use std::cmp::Ordering;

use super::function::{Arguments, Function, function, method, size_at};
use super::operators::add;
use crate::engine::cel::compare::{all, contains, equal, has_order, order};
use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::value::{ITEM_BYTES, Outcome, Value};

const ORDERED: &str = "int uint double bool duration timestamp string bytes";
const SETS: &str = "list(A), list(A) -> bool";
/// For making a list, and for the call.
const MAKING: u64 = 11;

/// These charge for their walk as they make it.
const fn walking(function: Function) -> Function {
    function.costing(|_| 0)
}

pub const FUNCTIONS: &[Function] = &[
    walking(method("isSorted", "list($) -> bool", is_sorted)).for_each(ORDERED),
    walking(method("min", "list($) -> $", |a| extreme(a, Ordering::Greater))).for_each(ORDERED),
    walking(method("max", "list($) -> $", |a| extreme(a, Ordering::Less))).for_each(ORDERED),
    walking(method("sum", "list(int) -> int", |a| sum(a, Value::Int(0)))),
    walking(method("sum", "list(uint) -> uint", |a| sum(a, Value::Uint(0)))),
    walking(method("sum", "list(double) -> double", |a| sum(a, Value::Double(0.0)))),
    walking(method("sum", "list(duration) -> duration", |a| sum(a, Value::Duration(0)))),
    walking(method("indexOf", "list(A), A -> int", |a| find(a, walked(a)?.iter().enumerate()))),
    walking(method("lastIndexOf", "list(A), A -> int", |a| {
        find(a, walked(a)?.iter().enumerate().rev())
    })),
    function("sets.contains", SETS, |a| includes(a, 0, 1).map(Value::Bool))
        .costing(|values| 1 + pairs(values)),
    function("sets.equivalent", SETS, |a| Ok((includes(a, 0, 1)? && includes(a, 1, 0)?).into()))
        .costing(|values| 1 + 2 * pairs(values)),
    function("sets.intersects", SETS, |a| {
        Ok((!all(a.items(0)?, |item| Ok(!contains(a.items(1)?, item, a.meter)?))?).into())
    })
    .costing(|values| 1 + pairs(values)),
    method("slice", "list(A), int, int -> list(A)", slice).costing(|_| MAKING).new_in_1_35(),
    method("flatten", "list(list(A)) -> list(A); list(dyn), int -> list(dyn)", flatten)
        .costing(|values| {
            let depth = values.get(1).and_then(Value::as_whole).unwrap_or(1).max(0).unsigned_abs();
            depth.saturating_mul(size_at(values, 0)).saturating_add(MAKING)
        })
        .taking_anything()
        .new_in_1_35(),
    method("sort", "list($) -> list($)", |a| sort(a, 0))
        .for_each(ORDERED)
        .costing_if_known(each_with_each)
        .taking_anything()
        .new_in_1_35(),
    method("@sortByAssociatedKeys", "list(A), list($) -> list(A)", |a| sort(a, 1))
        .for_each(ORDERED)
        .costing_if_known(each_with_each)
        .taking_anything()
        .new_in_1_35(),
    function("lists.range", "int -> list(int)", range).costing(|_| MAKING).new_in_1_35(),
    method("reverse", "list(A) -> list(A)", |a| a.list(a.items(0)?.iter().rev().cloned()))
        .costing(|values| MAKING + size_at(values, 0))
        .new_in_1_35(),
    method("distinct", "list(A) -> list(A)", distinct).costing(each_with_each).new_in_1_35(),
];

fn pairs(values: &[Value]) -> u64 {
    size_at(values, 0) * size_at(values, 1)
}

fn each_with_each(values: &[Value]) -> u64 {
    let Some(Value::List(list)) = values.last() else { return 1 };
    let is_text = matches!(list.items.first(), Some(Value::String(_) | Value::Bytes(_)));
    MAKING + ((list.items.len() as f64).powi(2) * if is_text { 2.1 } else { 2.0 }) as u64
}

fn charge_walk(value: &Value, meter: &Meter) -> Result<(), Stop> {
    meter.work(1)?;
    match value {
        Value::String(_) | Value::Bytes(_) => meter.charge(value.text_bytes() as u64 / 10),
        Value::List(list) => list.items.iter().try_for_each(|item| charge_walk(item, meter)),
        Value::Map(map) => map
            .entries()
            .keys()
            .chain(map.entries().values())
            .try_for_each(|part| charge_walk(part, meter)),
        _ => meter.charge(1),
    }
}

fn walked<'a>(a: &Arguments<'a>) -> Result<&'a [Value], Stop> {
    charge_walk(a.get(0)?, a.meter)?;
    a.items(0)
}

fn ordered(value: &Value) -> Result<&Value, Stop> {
    if has_order(value) { Ok(value) } else { Err(Stop::no_overload()) }
}

/// Two items of different types count as in order.
fn is_sorted(a: &Arguments<'_>) -> Outcome {
    let is_in_order =
        |pair: &[Value]| Ok(!order(&pair[0], ordered(&pair[1])?).is_ok_and(Ordering::is_gt));
    all(walked(a)?.windows(2), is_in_order).map(Value::Bool)
}

fn extreme(a: &Arguments<'_>, beaten_if: Ordering) -> Outcome {
    let (mut best, rest) =
        walked(a)?.split_first().ok_or_else(|| format!("{} called on empty list", a.name))?;
    for item in rest {
        if order(best, ordered(item)?).is_ok_and(|found| found == beaten_if) {
            best = item;
        }
    }
    Ok(best.clone())
}

fn sum(a: &Arguments<'_>, zero: Value) -> Outcome {
    walked(a)?
        .iter()
        .try_fold(zero, |sum, item| add(&Arguments { values: &[sum, item.clone()], ..*a }))
}

fn find<'v>(a: &Arguments<'_>, items: impl Iterator<Item = (usize, &'v Value)>) -> Outcome {
    for (at, item) in items {
        if equal(item, a.get(1)?, a.meter)? {
            return Ok(Value::Int(at as i64));
        }
    }
    Ok(Value::Int(-1))
}

fn includes(a: &Arguments<'_>, whole: usize, part: usize) -> Result<bool, Stop> {
    all(a.items(part)?, |item| contains(a.items(whole)?, item, a.meter))
}

fn slice(a: &Arguments<'_>) -> Outcome {
    let (items, start, end) = (a.items(0)?, a.int(1)?, a.int(2)?);
    let why = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => {
            "start index must be less than or equal to end index".to_owned()
        }
        (Ok(_), Ok(end)) if end > items.len() => format!("list is length {}", items.len()),
        (Ok(start), Ok(end)) => {
            a.meter.charge((end - start) as u64)?;
            return a.list(items[start..end].iter().cloned());
        }
        _ => "negative indexes not supported".to_owned(),
    };
    Err(format!("cannot slice({start}, {end}), {why}").into())
}

fn flatten(a: &Arguments<'_>) -> Outcome {
    fn gather(
        items: &[Value],
        depth: u64,
        flat: &mut Vec<Value>,
        meter: &Meter,
    ) -> Result<(), Stop> {
        meter.reserve(items.len() * ITEM_BYTES)?;
        for item in items {
            match item {
                Value::List(list) if depth > 0 => gather(&list.items, depth - 1, flat, meter)?,
                _ => flat.push(item.clone()),
            }
        }
        Ok(())
    }
    let (items, depth) = match a.values {
        [Value::List(list)] => (&list.items, 1),
        [Value::List(list), Value::Int(depth)] => (&list.items, *depth),
        _ => {
            let depth = a.values.get(1).map_or("", Value::type_name);
            return Err(
                format!("no such overload: {}.flatten({depth})", a.get(0)?.type_name()).into()
            );
        }
    };
    let mut flat = Vec::new();
    gather(items, depth.try_into().map_err(|_| "level must be non-negative")?, &mut flat, a.meter)?;
    Ok(Value::list(flat))
}

fn sort(a: &Arguments<'_>, keys_at: usize) -> Outcome {
    /// Up to here Go sorts by insertion, which keeps equal keys in their order.
    const LONGEST_STABLE: usize = 12;
    let (items, keys) = (a.items(0).map_err(|_| a.not_an_operand())?, a.items(keys_at)?);
    let Some(first) = keys.first() else { return a.list([]) };
    if !has_order(first) {
        return Err("list elements must be comparable".into());
    }
    if keys.iter().any(|key| key.type_name() != first.type_name()) {
        return Err("list elements must have the same type".into());
    }
    if keys.iter().any(|key| order(key, key).is_err()) {
        return Err(Stop::unsupported("sorts a NaN"));
    }
    keys.iter()
        .try_for_each(|key| a.meter.scan((1 + key.text_bytes()) * keys.len().ilog2() as usize))?;
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    pairs.sort_by(|a, b| order(a.0, b.0).unwrap_or(Ordering::Equal));
    let is_settled = |pair: &[(&Value, &Value)]| {
        Ok(!equal(pair[0].0, pair[1].0, a.meter)? || equal(pair[0].1, pair[1].1, a.meter)?)
    };
    if pairs.len() > LONGEST_STABLE && !all(pairs.windows(2), is_settled)? {
        return Err(Stop::unsupported(
            "sorts a long list by keys that tie, whose order Go does not fix",
        ));
    }
    a.list(pairs.into_iter().map(|(_, item)| item.clone()))
}

fn range(a: &Arguments<'_>) -> Outcome {
    let count = a.int(0)?.max(0);
    // Kubernetes builds the list before it looks at the cost.
    a.meter.reserve((count as usize).saturating_mul(ITEM_BYTES))?;
    a.meter.charge(count.unsigned_abs())?;
    Ok(Value::list((0..count).map(Value::Int)))
}

fn distinct(a: &Arguments<'_>) -> Outcome {
    let mut kept = Vec::new();
    for item in a.items(0)? {
        if !contains(&kept, item, a.meter)? {
            kept.push(item.clone());
        }
    }
    a.list(kept)
}
