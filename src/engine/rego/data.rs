//! JSON as Rego's values, which share their parts.

use serde_json::Value as Json;

use super::value::{Decimal, Number, Value};
use crate::engine::particulars::{REQUEST, is_particular};

#[derive(Clone)]
pub struct Data(pub(super) Value);

impl Data {
    /// Parameters and the inventory.
    pub fn new(json: &Json) -> Self {
        Self(converted("", json, as_in_json))
    }

    /// Gatekeeper passes each number of a review through a float, and a million becomes `1e+06`.
    pub fn of_review(json: &Json) -> Self {
        Self(converted(REQUEST, json, |it| {
            Decimal::of_float(it.as_f64().unwrap_or(0.0)).general(6)
        }))
    }

    /// With `namespaceObject`, it takes another way, on which its numbers stay as they are.
    pub fn of_review_with_namespace(json: &Json) -> Self {
        Self(converted(REQUEST, json, as_in_json))
    }

    /// What Gatekeeper gives as `input`.
    pub fn input(parameters: Self, review: Self) -> Self {
        thread_local!(static KEYS: [Value; 2] = ["parameters", "review"].map(Value::from));
        Self(Value::object(KEYS.with(Clone::clone).into_iter().zip([parameters.0, review.0])))
    }

    /// One level of a tree, from keys and what is below them.
    pub fn of_fields<'k>(fields: impl IntoIterator<Item = (&'k str, Self)>) -> Self {
        Self(Value::object(fields.into_iter().map(|(key, value)| (key.into(), value.0))))
    }
}

/// As Go writes it.
fn as_in_json(number: &serde_json::Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        Some(float) if (1e-6..1e21).contains(&float.abs()) => Decimal::of_float(float).plain(),
        Some(float) => Decimal::of_float(float).general(21).replace("e-0", "e-"),
        None => number.to_string(),
    }
}

fn converted(parent: &str, json: &Json, spell: fn(&serde_json::Number) -> String) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => match number.as_i64() {
            Some(small @ -999_999..=999_999) => small.into(),
            _ => Number::parse(&spell(number)).map_or(Value::Null, Value::from),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::array(items.iter().map(|item| converted(parent, item, spell))),
        Json::Object(fields) => {
            let all =
                fields.iter().map(|(key, it)| (key.as_str().into(), converted(key, it, spell)));
            let own = fields.iter().filter(|(key, it)| is_particular(parent, key, it));
            Value::object(all).with_particulars(own.map(|(key, _)| key.as_str()))
        }
    }
}
