//! Types a plain scalar as Kubernetes does: YAML 1.1 booleans and Go's number syntax.

use std::fmt::{Display, LowerExp};

use serde_json::{Number, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'t> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    String(&'t str),
}

impl<'t> Scalar<'t> {
    #[inline]
    pub fn from_plain(text: &'t str) -> Self {
        let is_long_word = text.len() > "false".len() && text.as_bytes()[0].is_ascii_alphabetic();
        if is_long_word { Self::String(text) } else { Self::resolve(text) }
    }

    fn resolve(text: &'t str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False"
            | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') => {
                let digits = text.replace('_', "");
                integer(&digits).or_else(|| float(&digits)).unwrap_or(Self::String(text))
            }
            _ if text.starts_with('.') => float(text).unwrap_or(Self::String(text)),
            _ => Self::String(text),
        }
    }

    pub fn to_json(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Int(value) => Number::from_i128(value).map_or(Value::Null, Value::Number),
            Self::Float(value) => value.into(),
            Self::String(text) => text.into(),
        }
    }
}

/// Kubernetes keeps 32 bits of it, and spells that as Go does: `1.0` is `1`.
pub fn float_as_key(value: f64) -> String {
    go_float(value as f32).replace("inf", ".inf").replace("NaN", ".nan")
}

/// As Go's `%g`, if it is finite.
pub fn go_float(value: impl Display + LowerExp) -> String {
    match split_exponent(&format!("{value:e}")) {
        (_, -4..=5) => value.to_string(),
        (digits, exponent) => format!("{digits}e{exponent:+03}"),
    }
}

/// Takes apart what Rust's `{:e}` wrote.
pub fn split_exponent(number: &str) -> (&str, i32) {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    (digits, exponent.parse().unwrap_or_default())
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -size } else { size };
    (value >= i128::from(i64::MIN)).then_some(Scalar::Int(value))
}

fn float(text: &str) -> Option<Scalar<'static>> {
    // Rust also reads "inf" and "nan", and overflows to infinity; to Go all three are strings.
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(Scalar::Float)
}

#[cfg(test)]
mod tests {
    use super::Scalar::{self, Bool, Float, Int, Null};

    #[test]
    fn plain_scalars_are_typed_as_kubernetes_types_them() {
        let typed = [
            ("y", Bool(true)),
            ("No", Bool(false)),
            ("OFF", Bool(false)),
            ("True", Bool(true)),
            ("0755", Int(493)),
            ("0o17", Int(15)),
            ("08", Float(8.0)),
            ("0x1F", Int(31)),
            ("-0b11", Int(-3)),
            ("1_000", Int(1000)),
            ("1e3", Float(1000.0)),
            (".5", Float(0.5)),
            ("~", Null),
            ("Null", Null),
        ];
        for (text, expected) in typed {
            assert_eq!(Scalar::from_plain(text), expected, "{text}");
        }
        for text in ["tRUE", "1:30", "2026-01-02", "500m", "-inf", "1e999", "0x+1", "1.2.3", "-"] {
            assert_eq!(Scalar::from_plain(text), Scalar::String(text));
        }
    }
}
