//! CEL's types, as its checker knows them.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use super::value::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Dyn,
    /// Of a part that has a fault already. It fits anywhere.
    Error,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    /// A type of Kubernetes' libraries.
    Opaque(&'static str),
    Object(Arc<ObjectType>),
    Of(Container, Arc<[Type]>),
    /// One that the checker has yet to work out.
    Variable(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    List,
    Map,
    Optional,
    /// The type of a type.
    Type,
    /// A protobuf wrapper, which is its scalar or null.
    Wrapper,
}

#[derive(Clone, Debug)]
pub struct ObjectType {
    pub name: String,
    pub fields: IndexMap<String, Type>,
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Type {
    pub fn list(item: Self) -> Self {
        Self::Of(Container::List, [item].into())
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Of(Container::Map, [key, value].into())
    }

    pub fn optional(inner: Self) -> Self {
        Self::Of(Container::Optional, [inner].into())
    }

    pub fn object<'f>(name: &str, fields: impl IntoIterator<Item = (&'f str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, field)| (name.to_owned(), field)).collect();
        Self::Object(Arc::new(ObjectType { name: name.to_owned(), fields }))
    }

    /// Reads types as in `map(A, list(string)), int`, where `A` and `B` are the first two variables.
    pub fn parse_all(text: &mut &str) -> Vec<Self> {
        let mut all = Vec::new();
        loop {
            *text = text.trim_start_matches([',', ' ']);
            let name;
            (name, *text) = text.split_at(text.find(['(', ')', ',', ' ']).unwrap_or(text.len()));
            if name.is_empty() {
                *text = text.strip_prefix(')').unwrap_or(text);
                return all;
            }
            let mut of = |container| {
                *text = text.strip_prefix('(').unwrap_or(text);
                Self::Of(container, Self::parse_all(text).into())
            };
            all.push(match name {
                "list" => of(Container::List),
                "map" => of(Container::Map),
                "optional" => of(Container::Optional),
                "type" => of(Container::Type),
                "wrapper" => of(Container::Wrapper),
                _ => Self::named(name),
            });
        }
    }

    pub fn parse(mut text: &str) -> Self {
        Self::parse_all(&mut text).pop().unwrap_or(Self::Error)
    }

    fn named(name: &str) -> Self {
        match name {
            "A" => Self::Variable(0),
            "B" => Self::Variable(1),
            "dyn" => Self::Dyn,
            "null" => Self::Null,
            "bool" => Self::Bool,
            "int" => Self::Int,
            "uint" => Self::Uint,
            "double" => Self::Double,
            "string" => Self::String,
            "bytes" => Self::Bytes,
            "duration" => Self::Duration,
            "timestamp" => Self::Timestamp,
            "quantity" => Self::Opaque("kubernetes.Quantity"),
            "url" => Self::Opaque("kubernetes.URL"),
            "semver" => Self::Opaque("kubernetes.Semver"),
            "format" => Self::Opaque("kubernetes.NamedFormat"),
            "ip" => Self::Opaque("net.IP"),
            "cidr" => Self::Opaque("net.CIDR"),
            "authorizer" => Self::Opaque("kubernetes.authorization.Authorizer"),
            "pathCheck" => Self::Opaque("kubernetes.authorization.PathCheck"),
            "groupCheck" => Self::Opaque("kubernetes.authorization.GroupCheck"),
            "resourceCheck" => Self::Opaque("kubernetes.authorization.ResourceCheck"),
            "decision" => Self::Opaque("kubernetes.authorization.Decision"),
            _ => Self::Error,
        }
    }

    pub fn parameters_of(&self, wanted: Container) -> Option<&[Self]> {
        match self {
            Self::Of(container, parameters) if *container == wanted => Some(parameters),
            _ => None,
        }
    }

    pub fn inside(&self, container: Container) -> Option<&Self> {
        self.parameters_of(container)?.first()
    }

    /// A wrapper counts as its scalar wherever null does not matter.
    pub fn unwrapped(&self) -> &Self {
        self.inside(Container::Wrapper).unwrap_or(self)
    }

    /// What `type()` calls its values.
    pub fn name(&self) -> &str {
        match self {
            Self::Dyn | Self::Variable(_) => "dyn",
            Self::Error => "!error!",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Opaque(name) => name,
            Self::Object(object) => &object.name,
            Self::Of(Container::List, _) => "list",
            Self::Of(Container::Map, _) => "map",
            Self::Of(Container::Optional, _) => "optional_type",
            Self::Of(Container::Type, _) => "type",
            Self::Of(Container::Wrapper, _) => "wrapper",
        }
    }

    /// Whether a function takes the value for this type. Of a list, only the first item counts.
    pub fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Dyn | Self::Variable(_), _) => true,
            (Self::Of(Container::List, item), Value::List(list)) => {
                item.iter().zip(&list.items).all(|(item, first)| item.admits(first))
            }
            _ => self.name() == value.type_name(),
        }
    }
}

/// As the checker writes it, or with `{:#}` as Kubernetes does.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null if !out.alternate() => out.write_str("null"),
            Self::Duration if !out.alternate() => out.write_str("duration"),
            Self::Timestamp if !out.alternate() => out.write_str("timestamp"),
            Self::Variable(number) => write!(out, "_var{number}"),
            Self::Of(_, parameters) if !parameters.is_empty() => {
                out.write_str(self.name())?;
                for (at, parameter) in parameters.iter().enumerate() {
                    out.write_str(if at == 0 { "(" } else { ", " })?;
                    parameter.fmt(out)?;
                }
                out.write_str(")")
            }
            _ => out.write_str(self.name()),
        }
    }
}
