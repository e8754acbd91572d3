//! JSON as Rego's values, which share their parts.

use std::collections::BTreeMap;

use regorus::Value;
use serde_json::Value as Json;

#[derive(Clone)]
pub struct Data(pub(super) Value);

impl Data {
    pub fn new(json: &Json) -> Self {
        Self(converted(json))
    }

    /// One level of a tree, from keys and what is below them.
    pub fn of_fields<'k>(fields: impl IntoIterator<Item = (&'k str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value.0));
        Self(fields.collect::<BTreeMap<_, _>>().into())
    }
}

fn converted(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => whole.into(),
            (_, Some(whole)) => whole.into(),
            _ => number.as_f64().map_or(Value::Null, Value::from),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(converted).collect::<Vec<_>>().into(),
        Json::Object(fields) => {
            Data::of_fields(fields.iter().map(|(key, value)| (&**key, Data::new(value)))).0
        }
    }
}
