//! How a schema's rules see a value: its type, and its fields under names that CEL can spell.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::Value as Json;

use super::data::time::Timestamp;
use super::syntax::is_reserved;
use super::types::{ObjectType, Type};
use super::value::Value;
use crate::engine::go::parse_duration;
use crate::yaml::Node;

fn is_set(schema: Node<'_>, key: &str) -> bool {
    schema.get(key).and_then(Node::as_bool) == Some(true)
}

/// The schema of a map's values.
pub fn of_values(schema: Node<'_>) -> Option<Node<'_>> {
    schema.get("additionalProperties").filter(|values| values.is_map())
}

/// `None` if CEL cannot reach a property of this name.
fn escaped(name: &str) -> Option<String> {
    if is_reserved(name) {
        return Some(format!("__{name}__"));
    }
    let can_be_spelt = name.starts_with(|sign: char| !sign.is_ascii_digit())
        && name.chars().all(|sign| sign.is_ascii_alphanumeric() || "_.-/".contains(sign));
    let escapes =
        [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    can_be_spelt.then(|| {
        escapes.iter().fold(name.to_owned(), |name, (sign, escape)| name.replace(sign, escape))
    })
}

/// `None` if the schema leaves the type open. Objects are told apart by their place, which `name` gives.
pub fn type_of(schema: Node<'_>, name: &str) -> Option<Type> {
    if is_set(schema, "x-kubernetes-int-or-string") {
        return Some(Type::Dyn);
    }
    Some(match (schema.text_at(&["type"])?, schema.text_at(&["format"])) {
        ("array", _) => Type::list(type_of(schema.get("items")?, &format!("{name}[]"))?),
        ("object", _) => match of_values(schema) {
            Some(values) => Type::map(Type::String, type_of(values, &format!("{name}[]"))?),
            None => object_type(schema, name),
        },
        ("string", Some("byte")) => Type::Bytes,
        ("string", Some("duration")) => Type::Duration,
        ("string", Some("date" | "date-time")) => Type::Timestamp,
        ("string", _) => Type::String,
        ("boolean", _) => Type::Bool,
        ("number", _) => Type::Double,
        ("integer", _) => Type::Int,
        _ => return None,
    })
}

fn object_type(schema: Node<'_>, name: &str) -> Type {
    let properties = schema.get("properties").into_iter().flat_map(Node::entries);
    let fields = properties.filter_map(|(key, property)| {
        let key = escaped(key.text()?)?;
        let ty = type_of(property, &format!("{name}.{key}"))?;
        Some((key, ty))
    });
    let mut object = ObjectType { name: name.to_owned(), fields: fields.collect() };
    if is_set(schema, "x-kubernetes-embedded-resource") {
        let metadata = Type::object(
            &format!("{name}.metadata"),
            [("name", Type::String), ("generateName", Type::String)],
        );
        object.fields.extend([("apiVersion".into(), Type::String), ("kind".into(), Type::String)]);
        object.fields.entry("metadata".into()).or_insert(metadata);
    }
    Type::Object(Arc::new(object))
}

/// `None` if a part of it is not what its schema says.
pub fn value_of(json: &Json, schema: Node<'_>) -> Option<Value> {
    let Some(declared) = schema.text_at(&["type"]).filter(|_| !json.is_null()) else {
        return Some(Value::of_json(json));
    };
    match (declared, json) {
        ("array", Json::Array(items)) => {
            let each = schema.get("items")?;
            let keys = schema
                .texts_at(&["x-kubernetes-list-map-keys"])
                .into_iter()
                .filter_map(escaped)
                .map(Value::from);
            let is_keyed =
                matches!(schema.text_at(&["x-kubernetes-list-type"]), Some("map" | "set"));
            let items = items.iter().map(|item| value_of(item, each)).collect::<Option<_>>()?;
            Some(Value::keyed_list(items, is_keyed.then(|| keys.collect())))
        }
        ("object", Json::Object(fields)) => {
            let values = of_values(schema);
            let present = fields.iter().filter(|(_, field)| values.is_some() || !field.is_null());
            let entries =
                present.map(|(key, field)| match (values, schema.dig(&["properties", key])) {
                    (Some(values), _) => Some((key.as_str().into(), value_of(field, values)?)),
                    (None, Some(own)) => Some((
                        escaped(key).unwrap_or_else(|| key.clone()).into(),
                        value_of(field, own)?,
                    )),
                    (None, None) => Some((key.as_str().into(), Value::of_json(field))),
                });
            entries.collect::<Option<_>>().map(Value::map)
        }
        ("string", Json::String(text)) => match schema.text_at(&["format"]) {
            Some("byte") => URL_SAFE
                .decode(text)
                .or_else(|_| STANDARD.decode(text))
                .ok()
                .map(|bytes| Value::Bytes(bytes.into())),
            Some("duration") => parse_duration(text).map(Value::Duration),
            Some("date") => Timestamp::parse(&format!("{text}T00:00:00Z")).map(Value::Timestamp),
            Some("date-time") => Timestamp::parse(text).map(Value::Timestamp),
            _ => Some(text.as_str().into()),
        },
        ("number", Json::Number(number)) => number.as_f64().map(Value::Double),
        ("integer", Json::Number(_)) => Value::of_json(json).as_whole().map(Value::Int),
        ("boolean", Json::Bool(value)) => Some((*value).into()),
        _ => None,
    }
}
