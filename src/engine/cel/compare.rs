//! CEL's equality and order.

use std::cmp::Ordering;

use super::meter::{Meter, Stop};
use super::value::{List, Value};

pub fn equal(a: &Value, b: &Value, meter: &Meter) -> Result<bool, Stop> {
    use Value::*;
    meter.scan(a.text_bytes().min(b.text_bytes()))?;
    Ok(match (a, b) {
        (Int(_) | Uint(_) | Double(_), _) => order_of_numbers(a, b) == Some(Some(Ordering::Equal)),
        (Bytes(a), Bytes(b)) => a == b,
        (Timestamp(a), Timestamp(b)) => a.instant() == b.instant(),
        (List(a), List(b)) => a.items.len() == b.items.len() && have_equal_items(a, b, meter)?,
        (Map(a), Map(b)) => {
            a.entries().len() == b.entries().len()
                && all(a.entries(), |(key, own)| {
                    meter.scan(key.text_bytes())?;
                    b.find(key).map_or(Ok(false), |other| equal(own, other, meter))
                })?
        }
        (Optional(Some(a)), Optional(Some(b))) => equal(a, b, meter)?,
        (Optional(None), Optional(None)) => true,
        (Lost(_), _) | (_, Lost(_)) => {
            return Err(Stop::unsupported("compares a value that Kubernetes has lost"));
        }
        (Quantity(a), Quantity(b)) => !b.is_sum && a.compare(b, meter)?.is_eq(),
        (Url(a), Url(b)) => a == b,
        (Semver(a), Semver(b)) => a == b,
        (Format(a), Format(b)) => a == b,
        _ => a == b,
    })
}

/// Kubernetes' own types answer `==` with an error where CEL's would say no.
pub fn refuses_comparison(a: &Value, b: &Value) -> bool {
    use Value::*;
    match (a, b) {
        (_, Null) => false,
        (Quantity(_), Quantity(b)) => b.is_sum,
        (Quantity(_) | Url(_) | Ip(_) | Cidr(_) | Semver(_) | Format(_), _) => {
            a.type_name() != b.type_name()
        }
        _ => false,
    }
}

fn have_equal_items(a: &List, b: &List, meter: &Meter) -> Result<bool, Stop> {
    match a.keys {
        Some(_) => all(&b.items, |item| contains(&a.items, item, meter)),
        None => all(a.items.iter().zip(&b.items), |(a, b)| equal(a, b, meter)),
    }
}

pub fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, Stop>,
) -> Result<bool, Stop> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn contains(items: &[Value], wanted: &Value, meter: &Meter) -> Result<bool, Stop> {
    Ok(!all(items, |item| Ok(!equal(wanted, item, meter)?))?)
}

/// `None` unless both are numbers, and `Some(None)` if one is NaN.
fn order_of_numbers(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    let whole = |value: &Value| match *value {
        Value::Int(value) => Some(i128::from(value)),
        Value::Uint(value) => Some(i128::from(value)),
        _ => None,
    };
    let double = |value: &Value| match *value {
        Value::Double(value) => Some(value),
        _ => whole(value).map(|value| value as f64),
    };
    Some(match whole(a).zip(whole(b)) {
        Some((a, b)) => Some(a.cmp(&b)),
        None => double(a)?.partial_cmp(&double(b)?),
    })
}

pub fn has_order(value: &Value) -> bool {
    use Value::*;
    matches!(
        value,
        Bool(_) | Int(_) | Uint(_) | Double(_) | String(_) | Bytes(_) | Duration(_) | Timestamp(_)
    )
}

pub fn order(a: &Value, b: &Value) -> Result<Ordering, Stop> {
    use Value::*;
    let unordered = || Stop::from("NaN values cannot be ordered");
    match (a, b) {
        (Bool(a), Bool(b)) => Ok(a.cmp(b)),
        (String(a), String(b)) => Ok(a.cmp(b)),
        (Bytes(a), Bytes(b)) => Ok(a.cmp(b)),
        (Duration(a), Duration(b)) => Ok(a.cmp(b)),
        (Timestamp(a), Timestamp(b)) => Ok(a.instant().cmp(&b.instant())),
        (Double(a), _) if a.is_nan() => Err(unordered()),
        _ => order_of_numbers(a, b).ok_or_else(Stop::no_overload)?.ok_or_else(unordered),
    }
}
