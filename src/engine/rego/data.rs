//! JSON as Rego's values, which share their parts.

use serde_json::Value as Json;

use super::value::{Decimal, Number, Value};

#[derive(Clone)]
pub struct Data(pub(super) Value);

impl Data {
    /// Parameters and the inventory, whose numbers are spelt as Go writes them in JSON.
    pub fn new(json: &Json) -> Self {
        Self(converted(json, |number| match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) if (1e-6..1e21).contains(&float.abs()) => Decimal::of_float(float).plain(),
            Some(float) => Decimal::of_float(float).general(21).replace("e-0", "e-"),
            None => number.to_string(),
        }))
    }

    /// Gatekeeper passes each number of a review through a float, and a million becomes `1e+06`.
    pub fn of_review(json: &Json) -> Self {
        Self(converted(json, |number| Decimal::of_float(number.as_f64().unwrap_or(0.0)).general(6)))
    }

    /// One level of a tree, from keys and what is below them.
    pub fn of_fields<'k>(fields: impl IntoIterator<Item = (&'k str, Self)>) -> Self {
        Self(Value::object(fields.into_iter().map(|(key, value)| (key.into(), value.0))))
    }
}

fn converted(json: &Json, spell: fn(&serde_json::Number) -> String) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => match number.as_i64() {
            Some(small @ -999_999..=999_999) => small.into(),
            _ => Number::parse(&spell(number)).map_or(Value::Null, Value::from),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::array(items.iter().map(|item| converted(item, spell))),
        Json::Object(fields) => Value::object(
            fields.iter().map(|(key, value)| (key.as_str().into(), converted(value, spell))),
        ),
    }
}
