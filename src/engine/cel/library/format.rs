//! `'%s'.format([...])`, in the version that Kubernetes has.

use std::fmt::Write;

use super::function::{Arguments, Function, method, one_pass};
use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::value::{Outcome, Value};
use crate::engine::go;
use crate::yaml;

/// Go's formatter keeps a precision in a byte.
const MOST_DECIMALS: usize = 127;

pub const FUNCTIONS: &[Function] =
    &[method("format", "string, list(dyn) -> string", format).costing(one_pass)];

#[derive(Clone, Copy)]
pub struct Clause {
    pub verb: char,
    precision: Option<usize>,
}

pub enum Piece<'t> {
    Text(&'t str),
    /// With the index of its argument.
    Clause(usize, Clause),
}

/// The pieces of a format for `count` arguments, up to the first error.
pub fn pieces(mut rest: &str, count: usize) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    let mut used = 0;
    std::iter::from_fn(move || {
        let (piece, after) = match rest.strip_prefix('%') {
            None if rest.is_empty() => return None,
            None => {
                let (text, after) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
                (Ok(Piece::Text(text)), after)
            }
            Some(after) if after.starts_with('%') => (Ok(Piece::Text("%")), &after[1..]),
            Some(_) if used == count => (Err(format!("index {used} out of range")), ""),
            Some("") => (Err("unexpected end of string".to_owned()), ""),
            Some(after) => {
                used += 1;
                match Clause::parse(after) {
                    Ok((clause, after)) => (Ok(Piece::Clause(used - 1, clause)), after),
                    Err(why) => (Err(format!("could not parse formatting clause: {why}")), ""),
                }
            }
        };
        rest = after;
        Some(piece)
    })
}

impl Clause {
    fn parse(text: &str) -> Result<(Self, &str), String> {
        let bad_precision = |why: &str| format!("error while parsing precision: {why}");
        let (precision, rest) = match text.strip_prefix('.').map(go::digits) {
            None => (None, text),
            Some((_, "")) => {
                return Err(bad_precision("could not find end of precision specifier"));
            }
            Some((digits, rest)) => {
                let why = || {
                    format!(
                        "error while converting precision to integer: {}",
                        go::number_error("Atoi", digits)
                    )
                };
                (Some(digits.parse().map_err(|_| bad_precision(&why()))?), rest)
            }
        };
        match char::from(rest.bytes().next().unwrap_or_default()) {
            verb if "sdfebxXo".contains(verb) => Ok((Self { verb, precision }, &rest[1..])),
            other => Err(format!("unrecognized formatting clause \"{other}\"")),
        }
    }

    /// The error for an argument of this type, unless the clause takes it.
    pub fn refusal(self, type_name: &str) -> Option<String> {
        let is_taken = match self.verb {
            's' => {
                !type_name.starts_with("kubernetes.")
                    && !type_name.starts_with("net.")
                    && type_name != "optional_type"
            }
            'f' | 'e' => ["double", "string"].contains(&type_name),
            'b' => ["int", "uint", "bool"].contains(&type_name),
            'x' | 'X' => ["int", "uint", "string", "bytes"].contains(&type_name),
            _ => ["int", "uint"].contains(&type_name),
        };
        (!is_taken).then(|| self.error(type_name))
    }

    fn error(self, type_name: &str) -> String {
        let rule = match self.verb {
            's' => {
                "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps"
            }
            'd' => "decimal clause can only be used on integers",
            'f' => "fixed-point clause can only be used on doubles",
            'e' => "scientific clause can only be used on doubles",
            'b' => "only integers and bools can be formatted as binary",
            'o' => "octal clause can only be used on integers",
            _ => "only integers, byte buffers, and strings can be formatted as hex",
        };
        failed(&format!("{rule}, was given {type_name}"))
    }

    fn apply(self, value: &Value, meter: &Meter) -> Result<String, Stop> {
        if let Some(refusal) = self.refusal(value.type_name()) {
            return Err(refusal.into());
        }
        meter.reserve(2 * value.text_bytes())?;
        let text = match (self.verb, value) {
            ('s', Value::List(_) | Value::Map(_) | Value::Null) => literal(value, meter)?,
            ('s', Value::Bytes(bytes)) => utf8(bytes)?.to_owned(),
            ('s' | 'd', _) => value.to_string(),
            ('f' | 'e', Value::Double(number)) => self.localised(*number)?,
            ('f' | 'e', Value::String(name))
                if ["NaN", "Infinity", "-Infinity"].contains(&&**name) =>
            {
                self.localised(name.parse().unwrap_or_default())?
            }
            ('x' | 'X', Value::String(text)) => hexadecimal(text.as_bytes()),
            (_, Value::Bytes(bytes)) => hexadecimal(bytes),
            (_, Value::Bool(value)) => u8::from(*value).to_string(),
            (_, Value::Int(number)) if *number < 0 => {
                format!("-{}", self.in_base(number.unsigned_abs()))
            }
            (_, Value::Int(number)) => self.in_base(number.unsigned_abs()),
            (_, Value::Uint(number)) => self.in_base(*number),
            _ => return Err(self.error(value.type_name()).into()),
        };
        Ok(if self.verb == 'X' { text.to_ascii_uppercase() } else { text })
    }

    fn in_base(self, number: u64) -> String {
        match self.verb {
            'b' => format!("{number:b}"),
            'o' => format!("{number:o}"),
            _ => format!("{number:x}"),
        }
    }

    /// In American English. For `%e`, the precision is taken as a width.
    fn localised(self, number: f64) -> Result<String, Stop> {
        let precision = self.precision.unwrap_or(6);
        if precision > MOST_DECIMALS {
            return Err(Stop::unsupported("formats a number with too many digits"));
        }
        let sign = if number < 0.0 { "-" } else { "" };
        let text = match number.abs() {
            size if size.is_nan() => "NaN".to_owned(),
            f64::INFINITY => format!("{sign}∞"),
            size if self.verb == 'f' => {
                format!("{sign}{}", grouped(&format!("{size:.precision$}")))
            }
            size => {
                let written = format!("{size:.6e}");
                let (digits, exponent) = yaml::split_exponent(&written);
                let raised = |sign| "⁻⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth("-0123456789".find(sign)?);
                let exponent =
                    format!("{}{:02}", if exponent < 0 { "-" } else { "" }, exponent.abs());
                format!(
                    "{sign}{digits}×10{}",
                    exponent.chars().filter_map(raised).collect::<String>()
                )
            }
        };
        Ok(if self.verb == 'e' { format!("{text:>precision$}") } else { text })
    }
}

fn failed(why: &str) -> String {
    format!("error during formatting: {why}")
}

fn utf8(bytes: &[u8]) -> Result<&str, String> {
    let why = r#"could not convert argument "invalid UTF-8 in bytes, cannot convert to string" to string"#;
    str::from_utf8(bytes).map_err(|_| failed(why))
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        _ = write!(text, "{byte:02x}");
        text
    })
}

fn grouped(number: &str) -> String {
    let (whole, fraction) = go::digits(number);
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",") + fraction
}

/// A value inside a list or a map, written nearly as CEL would read it.
fn literal(value: &Value, meter: &Meter) -> Result<String, Stop> {
    let text = match value {
        Value::Null => "null".to_owned(),
        Value::Bool(_) | Value::Int(_) | Value::Uint(_) | Value::Type(_) => value.to_string(),
        Value::Double(number) => {
            go::non_finite(*number).map_or_else(|| format!("{number:.6}"), go::quoted)
        }
        Value::String(text) => go::quoted(&**text),
        Value::Bytes(bytes) => format!("b{}", go::quoted(utf8(bytes)?)),
        Value::Duration(_) => format!("duration(\"{value}\")"),
        Value::Timestamp(_) => format!("timestamp(\"{value}\")"),
        Value::List(list) => {
            let items: Result<Vec<_>, _> =
                list.items.iter().map(|item| literal(item, meter)).collect();
            format!("[{}]", items?.join(", "))
        }
        Value::Map(map) => {
            let entries = map.entries().iter().map(|(key, value)| match key {
                Value::String(_) | Value::Bool(_) | Value::Int(_) | Value::Uint(_) => {
                    Ok((literal(key, meter)?, literal(value, meter)?))
                }
                _ => Err(failed(&format!(
                    "no formatting function for map key of type {}",
                    key.type_name()
                ))
                .into()),
            });
            let mut entries = entries.collect::<Result<Vec<_>, Stop>>()?;
            entries.sort();
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{key}:{value}")).collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => {
            return Err(failed(&format!("no formatting function for {}", value.type_name())).into());
        }
    };
    meter.reserve(text.len() + size_of::<String>()).map(|()| text)
}

fn format(a: &Arguments<'_>) -> Outcome {
    let (values, mut text) = (a.items(1)?, String::new());
    for piece in pieces(a.text(0)?, values.len()) {
        match piece? {
            Piece::Text(plain) => text.push_str(plain),
            Piece::Clause(at, clause) => text.push_str(&clause.apply(&values[at], a.meter)?),
        }
    }
    a.string(&text)
}
