//! What comes of reading an object into the API server's own types, and writing it out again.

use serde_json::Value;

use super::defaults;
use super::fields::{self, Holds, Type};
use crate::krm::quantity::{self, Precision};
use crate::yaml::Scalar;

/// Drops the fields that are unknown or empty, fills in the defaults, and spells quantities in
/// their canonical form.
pub fn decode(object: &mut Value) {
    if let Some(kind) = fields::kind_of(object) {
        decode_as(object, &kind);
    }
}

fn decode_as(value: &mut Value, name: &str) {
    let (Some(known), Value::Object(given)) = (fields::named(name), &mut *value) else { return };
    given.retain(|key, field| is_kept(known, key, field));
    for (key, default) in &known.defaults {
        if !given.contains_key(key) {
            given.insert(key.clone(), default.clone());
        }
    }
    for (key, field) in given {
        match (known.fields.get(key.as_str()), field) {
            (Some(Holds::One(inner)), field) => decode_as(field, inner),
            (Some(Holds::List(inner)), Value::Array(items)) => {
                items.iter_mut().for_each(|item| decode_as(item, inner));
            }
            (Some(Holds::Quantity), field) => respell(field, Precision::Nano),
            (Some(Holds::Quantities), Value::Object(all)) => {
                all.values_mut().for_each(|each| respell(each, Precision::Milli));
            }
            // A label with no value has the empty one.
            (Some(Holds::Plain), Value::Object(all)) => {
                all.values_mut().filter(|each| each.is_null()).for_each(|each| *each = "".into());
            }
            _ => {}
        }
    }
    defaults::fill_in(value, name);
}

fn is_kept(known: &Type, key: &str, field: &Value) -> bool {
    let Some(holds) = known.fields.get(key) else { return false };
    let is_in = |list: &[Value]| list.iter().any(|each| each == key);
    match field {
        Value::Null => false,
        Value::String(text) => !text.is_empty() || is_in(&known.may_be_empty),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty() || matches!(holds, Holds::One(_)),
        scalar => (*scalar != false && *scalar != 0) || !is_in(&known.no_zero),
    }
}

/// One that the API server would refuse stays as it is.
fn respell(amount: &mut Value, precision: Precision) {
    let sent = match &*amount {
        Value::Null => "0".to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => {
            quantity::as_sent(Scalar::Float(number.as_f64().unwrap_or_default()))
        }
        other => other.to_string(),
    };
    if let Ok(stored) = quantity::stored(&sent, precision) {
        *amount = stored.text.into();
    }
}
