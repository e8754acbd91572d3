//! A value as OPA prints it, which is as Rego, with strings quoted as Go quotes them.

use std::fmt::{self, Display};

use super::shape::Value;
use crate::engine::go::quoted;

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = match self {
            Self::Null => return out.write_str("null"),
            Self::Bool(value) => return write!(out, "{value}"),
            Self::Number(number) => return write!(out, "{number}"),
            Self::String(text) => return out.write_str(&quoted(&**text)),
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
