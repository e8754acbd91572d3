//! The functions that are named after a type.

use super::function::{Arguments, Function, function, one_pass};
use crate::engine::cel::data::time::Timestamp;
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::go::parse_duration;

pub const FUNCTIONS: &[Function] = &[
    function("type", "A -> type(A)", |a| Ok(Value::Type(a.get(0)?.type_name()))),
    function("dyn", "A -> dyn", |a| a.get(0).cloned()),
    function("bool", "bool -> bool; string -> bool", |a| match a.get(0)? {
        Value::String(text) => match &**text {
            "1" | "t" | "T" | "TRUE" | "true" | "True" => Ok(true.into()),
            "0" | "f" | "F" | "FALSE" | "false" | "False" => Ok(false.into()),
            _ => Err(failure(a, "bool")),
        },
        same => Ok(same.clone()),
    }),
    function("bytes", "bytes -> bytes", |a| a.get(0).cloned()),
    function("bytes", "string -> bytes", |a| {
        a.meter.reserve(a.text(0)?.len())?;
        Ok(Value::Bytes(a.text(0)?.as_bytes().into()))
    })
    .costing_if_known(one_pass),
    function("double", "$ -> double", to_double).for_each("double int string uint"),
    function("int", "$ -> int", to_int).for_each("int double duration string timestamp uint"),
    function("uint", "$ -> uint", to_uint).for_each("uint double int string"),
    function("string", "$ -> string", |a| match a.get(0)? {
        same @ Value::String(_) => Ok(same.clone()),
        other => Ok(other.to_string().into()),
    })
    .for_each("string bool double duration int timestamp uint ip cidr"),
    function("string", "bytes -> string", |a| match a.get(0)? {
        Value::Bytes(bytes) => a.string(
            str::from_utf8(bytes)
                .map_err(|_| "invalid UTF-8 in bytes, cannot convert to string")?,
        ),
        _ => Err(Stop::no_overload()),
    })
    .costing_if_known(one_pass),
    function("duration", "$ -> duration", |a| {
        let duration = match a.get(0)? {
            Value::Duration(same) => Some(*same),
            Value::String(text) => parse_duration(text),
            _ => None,
        };
        duration.map(Value::Duration).ok_or_else(|| failure(a, "google.protobuf.Duration"))
    })
    .for_each("duration int string"),
    function("timestamp", "$ -> timestamp", |a| match a.get(0)? {
        Value::Int(seconds) => Timestamp::of_seconds(*seconds).map(Value::Timestamp),
        Value::String(text) => {
            let time =
                Timestamp::parse(text).ok_or_else(|| failure(a, "google.protobuf.Timestamp"))?;
            time.plus(0).map(Value::Timestamp)
        }
        same => Ok(same.clone()),
    })
    .for_each("timestamp int string"),
];

fn failure(a: &Arguments<'_>, wanted: &str) -> Stop {
    let given = a.values.first().map_or("", Value::type_name);
    format!("type conversion error from '{given}' to '{wanted}'").into()
}

fn to_double(a: &Arguments<'_>) -> Outcome {
    Ok(Value::Double(match a.get(0)? {
        Value::Int(value) => *value as f64,
        Value::Uint(value) => *value as f64,
        Value::String(text) => parse_double(text).ok_or_else(|| failure(a, "double"))?,
        same => return Ok(same.clone()),
    }))
}

/// Unlike Rust, Go takes hexadecimal and underscores between digits, and refuses what is too large.
fn parse_double(written: &str) -> Option<f64> {
    let text = written.strip_prefix(['+', '-']).unwrap_or(written).to_ascii_lowercase();
    let hexadecimal = text.strip_prefix("0x");
    let is_digit = |sign: char| sign.is_digit(if hexadecimal.is_some() { 16 } else { 10 });
    let is_between_digits = |(at, _)| {
        (text[..at].ends_with(is_digit) || &text[..at] == "0x")
            && text[at + 1..].starts_with(is_digit)
    };
    if !text.match_indices('_').all(is_between_digits) || text.starts_with(['+', '-']) {
        return None;
    }
    let size = match hexadecimal.map(|rest| rest.replace('_', "")) {
        Some(rest) => {
            let (number, power) = rest.split_once('p')?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            let mut digits = whole.chars().chain(fraction.chars()).peekable();
            digits.peek()?;
            let number = digits
                .try_fold(0.0, |sum, digit| Some(sum * 16.0 + f64::from(digit.to_digit(16)?)))?;
            number * (f64::from(power.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2()
        }
        None => text.replace('_', "").parse().ok()?,
    };
    let is_meant =
        size.is_finite() || text.starts_with("inf") || written.eq_ignore_ascii_case("nan");
    is_meant.then_some(if written.starts_with('-') { -size } else { size })
}

fn to_int(a: &Arguments<'_>) -> Outcome {
    let value = match a.get(0)? {
        Value::Int(value) | Value::Duration(value) => Some(*value),
        Value::Uint(value) => i64::try_from(*value).ok(),
        Value::Double(value) => (value.abs() < i64::MAX as f64).then_some(*value as i64),
        Value::Timestamp(time) => Some(time.seconds),
        _ => Some(a.text(0)?.parse().map_err(|_| failure(a, "int"))?),
    };
    Ok(Value::Int(value.ok_or("integer overflow")?))
}

fn to_uint(a: &Arguments<'_>) -> Outcome {
    let value = match a.get(0)? {
        Value::Uint(value) => Some(*value),
        Value::Int(value) => u64::try_from(*value).ok(),
        Value::Double(value) => (0.0..u64::MAX as f64).contains(value).then_some(*value as u64),
        _ if a.text(0)?.starts_with('+') => return Err(failure(a, "uint")),
        _ => Some(a.text(0)?.parse().map_err(|_| failure(a, "uint"))?),
    };
    Ok(Value::Uint(value.ok_or("unsigned integer overflow")?))
}
