//! Chains of fields and indexes, as in `a.b[0].?c.d`.

use crate::engine::cel::meter::{Meter, Stop};
use crate::engine::cel::syntax::{Access, Expr, Kind};
use crate::engine::cel::value::Value;

/// Where a chain has got to. After a `?`, all the rest of it is optional.
pub enum Reached {
    Plain(Value),
    Optional(Option<Value>),
    /// Only `has()` gets here.
    Missing,
}

impl Reached {
    /// Only here is an optional value looked into, and so not in `variables.maybe.field`.
    pub fn start(value: Value) -> Self {
        match rewrapped(value) {
            Value::Optional(inner) => Self::Optional(inner.as_deref().cloned()),
            value => Self::Plain(value),
        }
    }

    pub fn is_present(&self) -> bool {
        matches!(self, Self::Plain(_) | Self::Optional(Some(_)))
    }

    pub fn into_value(self) -> Value {
        match self {
            Self::Plain(value) => value,
            Self::Optional(value) => Value::optional(value),
            Self::Missing => Value::Optional(None),
        }
    }

    pub fn step(self, access: &Access, key: &Value, meter: &Meter) -> Result<Self, Stop> {
        let (owner, is_optional) = match self {
            Self::Plain(owner) => (owner, access.is_optional),
            Self::Optional(Some(owner)) => (owner, true),
            absent => return Ok(absent),
        };
        meter.scan(key.text_bytes())?;
        let found = look_up(&owner, key);
        meter.charge((!is_optional || matches!(found, Ok(Some(_)))).into())?;
        match (found?.cloned(), &owner) {
            (found, _) if is_optional => Ok(Self::Optional(found)),
            (Some(found), _) => Ok(Self::Plain(found)),
            (None, _) if access.is_test => Ok(Self::Missing),
            (None, Value::List(_)) => Err(format!("index out of bounds: {key}").into()),
            (None, _) => Err(format!("no such key: {key}").into()),
        }
    }
}

/// What has no parts, null among it, simply lacks the key.
fn look_up<'v>(owner: &'v Value, key: &Value) -> Result<Option<&'v Value>, String> {
    match (owner, key) {
        _ if !key.is_index() => {
            // What comes from an object is still Go's own value here.
            let name = match key {
                Value::Null => "<nil>",
                Value::List(_) => "[]interface {}",
                Value::Map(_) => "map[string]interface {}",
                _ => key.go_type(),
            };
            Err(format!("invalid qualifier type: {name}"))
        }
        (Value::Map(map), _) => Ok(map.find(key)),
        (Value::List(_), Value::String(_) | Value::Bool(_)) => {
            Err(format!("unsupported index type '{}' in list", key.type_name()))
        }
        (Value::List(list), _) => {
            let index =
                key.as_whole().ok_or_else(|| format!("unsupported index value {key} in list"))?;
            Ok(usize::try_from(index).ok().and_then(|index| list.items.get(index)))
        }
        _ => Ok(None),
    }
}

/// An optional that passes through a name or a branch is unpacked to Go's own value and packed
/// again. That drops any optional inside it, and Kubernetes' own types do not survive it.
pub fn rewrapped(value: Value) -> Value {
    let Value::Optional(Some(outer)) = &value else { return value };
    let mut inner = &**outer;
    while let Value::Optional(deeper) = inner {
        inner = deeper.as_deref().unwrap_or(&Value::Null);
    }
    Value::optional(Some(match inner {
        Value::Type(name) => (*name).into(),
        Value::Quantity(_) | Value::Url(_) | Value::Ip(_) | Value::Cidr(_) | Value::Semver(_) => {
            Value::Lost(
                format!("unsupported conversion to ref.Val: ({}){inner}", inner.go_type()).into(),
            )
        }
        _ => inner.clone(),
    }))
}

pub fn starts_with_conditional(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Access(access) => starts_with_conditional(&access.operand),
        kind => matches!(kind, Kind::Conditional(_)),
    }
}
