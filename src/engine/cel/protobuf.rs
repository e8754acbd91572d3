//! The messages of protobuf's own that CEL knows. Each stands for a plain value.

use super::data::time::Timestamp;
use super::meter::{Meter, Stop};
use super::types::Type;
use super::value::{Entries, Outcome, Value};
use crate::engine::go::SECOND;

pub const PACKAGE: &str = "google.protobuf.";

/// Each name with its type.
type Fields = &'static [(&'static str, &'static str)];

/// Each with its type and its fields.
const MESSAGES: [(&str, &str, Fields); 14] = [
    ("BoolValue", "wrapper(bool)", &[("value", "bool")]),
    ("BytesValue", "wrapper(bytes)", &[("value", "bytes")]),
    ("DoubleValue", "wrapper(double)", &[("value", "double")]),
    ("FloatValue", "wrapper(double)", &[("value", "double")]),
    ("Int32Value", "wrapper(int)", &[("value", "int")]),
    ("Int64Value", "wrapper(int)", &[("value", "int")]),
    ("StringValue", "wrapper(string)", &[("value", "string")]),
    ("UInt32Value", "wrapper(uint)", &[("value", "uint")]),
    ("UInt64Value", "wrapper(uint)", &[("value", "uint")]),
    ("Duration", "duration", &[("seconds", "int"), ("nanos", "int")]),
    ("Timestamp", "timestamp", &[("seconds", "int"), ("nanos", "int")]),
    ("ListValue", "list(dyn)", &[("values", "list(dyn)")]),
    ("Struct", "map(string, dyn)", &[("fields", "map(string, dyn)")]),
    (
        "Value",
        "dyn",
        &[
            ("null_value", "int"),
            ("number_value", "double"),
            ("string_value", "string"),
            ("bool_value", "bool"),
            ("struct_value", "map(string, dyn)"),
            ("list_value", "list(dyn)"),
        ],
    ),
];

pub struct Message {
    name: &'static str,
    pub ty: Type,
    fields: Fields,
}

fn unbuilt() -> Stop {
    Stop::unsupported("converts a value for a protobuf message")
}

impl Message {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim_start_matches('.').strip_prefix(PACKAGE)?;
        let &(name, ty, fields) = MESSAGES.iter().find(|message| message.0 == name)?;
        Some(Self { name, ty: Type::parse(ty), fields })
    }

    pub fn field(&self, name: &str) -> Option<Type> {
        self.fields.iter().find(|field| field.0 == name).map(|field| Type::parse(field.1))
    }

    pub fn build(&self, fields: &Entries, meter: &Meter) -> Outcome {
        if !fields
            .iter()
            .all(|(name, value)| self.field(&name.to_string()).is_some_and(|ty| ty.admits(value)))
        {
            return Err(unbuilt());
        }
        let number = |name: &str| {
            fields.get(&Value::from(name)).and_then(Value::as_whole).map_or(0, i128::from)
        };
        let nanoseconds = number("seconds") * i128::from(SECOND) + number("nanos");
        Ok(match (self.name, fields.first()) {
            ("Duration", _) => Value::Duration(nanoseconds.try_into().map_err(|_| unbuilt())?),
            ("Timestamp", _) => Value::Timestamp(
                Timestamp::of_seconds(0)?.plus(nanoseconds).map_err(|_| unbuilt())?,
            ),
            ("Value", _) if fields.len() > 1 => return Err(unbuilt()),
            ("Value", Some((_, Value::Int(_)))) => Value::Null,
            ("Value" | "ListValue" | "Struct", Some((_, value))) => as_json(value, meter)?,
            ("FloatValue", Some((_, Value::Double(value)))) => {
                Value::Double((*value as f32).into())
            }
            ("Int32Value", _) if i32::try_from(number("value")).is_err() => return Err(unbuilt()),
            ("UInt32Value", Some((_, Value::Uint(value)))) if u32::try_from(*value).is_err() => {
                return Err(unbuilt());
            }
            (_, Some((_, value))) => value.clone(),
            (_, None) => match self.ty.unwrapped().name() {
                "bool" => false.into(),
                "bytes" => Value::Bytes([].into()),
                "double" => Value::Double(0.0),
                "int" => Value::Int(0),
                "uint" => Value::Uint(0),
                "string" => "".into(),
                "list" => Value::list([]),
                "map" => Value::map(Entries::default()),
                _ => Value::Null,
            },
        })
    }
}

fn as_json(value: &Value, meter: &Meter) -> Outcome {
    meter.reserve(size_of::<Value>())?;
    Ok(match value {
        Value::Null | Value::Bool(_) | Value::Double(_) | Value::String(_) => value.clone(),
        Value::Int(number) if number.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
            Value::Double(*number as f64)
        }
        Value::List(list) => Value::list(
            list.items.iter().map(|item| as_json(item, meter)).collect::<Result<Vec<_>, _>>()?,
        ),
        Value::Map(map) if map.entries().keys().all(|key| matches!(key, Value::String(_))) => {
            let entries =
                map.entries().iter().map(|(key, value)| Ok((key.clone(), as_json(value, meter)?)));
            Value::map(entries.collect::<Result<_, Stop>>()?)
        }
        _ => return Err(unbuilt()),
    })
}
