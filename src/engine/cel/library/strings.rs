//! Functions of strings. Their positions count characters.

use super::function::{
    Arguments, Function, function, method, one_pass, reading, size_at, two_passes,
};
use crate::engine::cel::meter::Stop;
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::go;

const TEST: &str = "string, string -> bool";
const SEARCH: &str = "string, string -> int; string, string, int -> int";

pub const FUNCTIONS: &[Function] = &[
    method("contains", TEST, |a| Ok(a.text(0)?.contains(a.text(1)?).into()))
        .costing(|values| one_pass(values) * reading(size_at(values, 1)))
        .taking_anything(),
    method("startsWith", TEST, |a| Ok(a.text(0)?.starts_with(a.text(1)?).into()))
        .costing(one_pass)
        .taking_anything(),
    method("endsWith", TEST, |a| Ok(a.text(0)?.ends_with(a.text(1)?).into()))
        .costing(one_pass)
        .taking_anything(),
    method("charAt", "string, int -> string", |a| {
        let rest = from(a, a.int(1)?)?;
        a.string(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
    }),
    method("indexOf", SEARCH, index_of).costing(search_cost),
    method("lastIndexOf", SEARCH, last_index_of).costing(search_cost),
    method("lowerAscii", "string -> string", |a| a.string(&a.text(0)?.to_ascii_lowercase()))
        .costing(one_pass),
    method("upperAscii", "string -> string", |a| a.string(&a.text(0)?.to_ascii_uppercase()))
        .costing(one_pass),
    method("trim", "string -> string", |a| a.string(a.text(0)?.trim())).costing(one_pass),
    method(
        "replace",
        "string, string, string -> string; string, string, string, int -> string",
        replace,
    )
    .costing(two_passes),
    method("split", "string, string -> list(string); string, string, int -> list(string)", split)
        .costing(two_passes),
    method("substring", "string, int -> string; string, int, int -> string", substring)
        .costing(one_pass),
    method("join", "list(string) -> string; list(string), string -> string", join).costing(|_| 0),
    function("strings.quote", "string -> string", quote).costing(one_pass),
];

fn search_cost(values: &[Value]) -> u64 {
    values.first().map_or(0, |text| text.text_bytes() as u64 / 10)
}

fn out_of_range(position: i64) -> Stop {
    format!("index out of range: {position}").into()
}

/// The first argument from a position on, which may be its end.
fn from<'a>(a: &Arguments<'a>, position: i64) -> Result<&'a str, Stop> {
    let text = a.text(0)?;
    let count = usize::try_from(position).map_err(|_| out_of_range(position))?;
    a.meter.work(count.min(text.len()) / 4)?;
    let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    starts.nth(count).map(|at| &text[at..]).ok_or_else(|| out_of_range(position))
}

fn position(text: &str, byte: Option<usize>) -> Value {
    Value::Int(byte.map_or(-1, |at| text[..at].chars().count() as i64))
}

/// The byte where a search starts, or else its answer.
fn search_start(a: &Arguments<'_>, offset: i64) -> Result<Result<usize, Value>, Stop> {
    match from(a, offset) {
        _ if a.text(1)?.is_empty() => Ok(Err(offset.into())),
        Ok(rest) if !rest.is_empty() => Ok(Ok(a.text(0)?.len() - rest.len())),
        Ok(_) | Err(Stop::Error(_)) if offset >= 0 => Ok(Err(Value::Int(-1))),
        Ok(_) => Err(out_of_range(offset)),
        Err(stop) => Err(stop),
    }
}

fn index_of(a: &Arguments<'_>) -> Outcome {
    let (text, part) = (a.text(0)?, a.text(1)?);
    let found = |start: usize| position(text, text[start..].find(part).map(|at| start + at));
    Ok(search_start(a, a.int(2).unwrap_or(0))?.map_or_else(|answer| answer, found))
}

fn last_index_of(a: &Arguments<'_>) -> Outcome {
    let (text, part) = (a.text(0)?, a.text(1)?);
    let Ok(offset) = a.int(2) else { return Ok(position(text, text.rfind(part))) };
    let found = |start: usize| {
        position(text, text[..text.floor_char_boundary(start + part.len())].rfind(part))
    };
    Ok(search_start(a, offset)?.map_or_else(|answer| answer, found))
}

fn substring(a: &Arguments<'_>) -> Outcome {
    let (start, end) = (a.int(1)?, a.int(2).ok());
    if let Some(end) = end.filter(|end| start > *end) {
        return Err(format!("invalid substring range. start: {start}, end: {end}").into());
    }
    let (rest, after) = (from(a, start)?, end.map_or(Ok(""), |end| from(a, end))?);
    a.string(&rest[..rest.len() - after.len()])
}

fn replace(a: &Arguments<'_>) -> Outcome {
    let (text, old, new) = (a.text(0)?, a.text(1)?, a.text(2)?);
    let count = text.matches(old).take(a.limit(3)).count();
    a.meter.reserve(count.saturating_mul(new.len()).saturating_add(text.len()))?;
    Ok(text.replacen(old, new, count).into())
}

fn split(a: &Arguments<'_>) -> Outcome {
    let (text, separator, most) = (a.text(0)?, a.text(1)?, a.limit(2));
    if !separator.is_empty() {
        return a.strings(text.splitn(most, separator));
    }
    let letters = text.char_indices().zip(1..).take(most);
    a.strings(letters.map(|((at, letter), count)| match count == most {
        true => &text[at..],
        false => &text[at..at + letter.len_utf8()],
    }))
}

fn join(a: &Arguments<'_>) -> Outcome {
    let (separator, mut parts) = (a.text(1).unwrap_or_default(), Vec::new());
    a.meter.work(a.items(0)?.len())?;
    for item in a.items(0)? {
        let Value::String(part) = item else {
            return Err(format!("join: invalid input: {item}").into());
        };
        a.meter.reserve(part.len() + separator.len())?;
        parts.push(&**part);
    }
    let joined = [parts.join(separator).into()];
    a.meter.charge(two_passes(&joined))?;
    let [joined] = joined;
    Ok(joined)
}

fn quote(a: &Arguments<'_>) -> Outcome {
    let mut quoted = String::from('"');
    for letter in a.text(0)?.chars() {
        match go::escape(letter) {
            Some(sign) => quoted.extend(['\\', sign]),
            None => quoted.push(letter),
        }
    }
    a.string(&(quoted + "\""))
}
