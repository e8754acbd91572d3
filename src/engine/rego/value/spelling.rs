//! A value as OPA prints it, which is as Rego, with strings quoted as Go quotes them.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;

use super::shape::Value;

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = match self {
            Self::Null => return out.write_str("null"),
            Self::Bool(value) => return write!(out, "{value}"),
            Self::Number(number) => return write!(out, "{number}"),
            Self::String(text) => return out.write_str(&quoted(text)),
            Self::Set(members) if members.is_empty() => return out.write_str("set()"),
            Self::Array(_) => ("[", "]"),
            Self::Set(_) | Self::Object(_) => ("{", "}"),
        };
        out.write_str(open)?;
        for (at, (key, value)) in self.entries().enumerate() {
            out.write_str(if at == 0 { "" } else { ", " })?;
            if self.fields().is_some() {
                write!(out, "{key}: ")?;
            }
            value.fmt(out)?;
        }
        out.write_str(close)
    }
}

fn quoted(text: &str) -> String {
    quoted_with(text, '"', false)
}

pub fn quoted_with(text: &str, quote: char, only_ascii: bool) -> String {
    let mut out = String::from(quote);
    for letter in text.chars() {
        match (letter, u32::from(letter)) {
            _ if letter == quote || letter == '\\' => out.extend(['\\', letter]),
            (' '..='~', _) => out.push(letter),
            (_, code @ 7..=13) => out.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            (_, code @ ..0x80) => out += &format!("\\x{code:02x}"),
            _ if !only_ascii && is_printable(letter) => out.push(letter),
            (_, code @ ..0x1_0000) => out += &format!("\\u{code:04x}"),
            (_, code) => out += &format!("\\U{code:08x}"),
        }
    }
    out.push(quote);
    out
}

fn is_printable(letter: char) -> bool {
    static UNPRINTABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[\pC\pZ]").ok());
    letter.is_alphanumeric()
        || UNPRINTABLE.as_ref().is_some_and(|class| !class.is_match(&letter.to_string()))
}
