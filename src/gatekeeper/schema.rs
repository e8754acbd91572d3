//! The part of OpenAPI that a template uses to describe its parameters.

use foldhash::fast::FixedState;
use indexmap::IndexMap;
use serde_json::Value;
use strum::{Display, EnumIter, EnumString};

use crate::yaml::{Node, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Array,
    Boolean,
    Integer,
    Number,
    Object,
    String,
}

impl Type {
    /// `None` for null.
    pub fn of(node: Node<'_>) -> Option<Self> {
        Some(match node.scalar() {
            None if node.is_seq() => Self::Array,
            None => Self::Object,
            Some(Scalar::Null) => return None,
            Some(Scalar::Bool(_)) => Self::Boolean,
            Some(Scalar::Float(value)) if value.fract() != 0.0 => Self::Number,
            Some(Scalar::Int(_) | Scalar::Float(_)) => Self::Integer,
            Some(Scalar::String(_)) => Self::String,
        })
    }
}

pub const PRESERVE_UNKNOWN_FIELDS: &str = "x-kubernetes-preserve-unknown-fields";
pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

pub fn has_flag(schema: Node<'_>, flag: &str) -> bool {
    schema.get(flag).and_then(Node::as_bool) == Some(true)
}

/// A schema, read once for any number of constraints. What is malformed in it accepts anything.
#[derive(Default)]
pub struct Schema<'a> {
    /// Empty if any type will do.
    pub types: Vec<Type>,
    pub nullable: bool,
    pub has_default: bool,
    /// Empty if any value will do.
    pub choices: Vec<Value>,
    pub required: Vec<&'a str>,
    pub properties: IndexMap<&'a str, Schema<'a>, FixedState>,
    /// The schema of a list's items, or of the values under other keys than `properties`.
    pub rest: Option<Box<Schema<'a>>>,
    pub refuses_unknown: bool,
}

impl<'a> Schema<'a> {
    pub fn read(node: Node<'a>, legacy: bool) -> Self {
        let types = match node.text_at(&["type"]).and_then(|name| name.parse().ok()) {
            Some(Type::Number) => vec![Type::Number, Type::Integer],
            Some(only) => vec![only],
            None if has_flag(node, INT_OR_STRING) => vec![Type::Integer, Type::String],
            None => Vec::new(),
        };
        // Most of a schema is scalars, which have nothing below them to look up.
        let is_scalar =
            types.first().is_some_and(|first| !matches!(first, Type::Array | Type::Object));
        let below = |key| if is_scalar { None } else { node.get(key) };
        let additional = below("additionalProperties");
        let rest = if types == [Type::Array] { below("items") } else { additional };
        let properties = below("properties").map(Node::entries).unwrap_or_default().into_iter();
        let is_open = || legacy || has_flag(node, PRESERVE_UNKNOWN_FIELDS);
        Self {
            nullable: has_flag(node, "nullable"),
            has_default: node.get("default").is_some(),
            choices: node.items_at(&["enum"]).map(Node::to_json).collect(),
            required: below("required")
                .into_iter()
                .flat_map(Node::items)
                .filter_map(Node::text)
                .collect(),
            properties: properties
                .filter_map(|(name, inner)| Some((name.text()?, Self::read(inner, legacy))))
                .collect(),
            rest: rest.filter(|rest| rest.is_map()).map(|rest| Box::new(Self::read(rest, legacy))),
            refuses_unknown: match additional.and_then(Node::as_bool) {
                Some(allowed) => !allowed,
                None => {
                    types == [Type::Object]
                        && !is_open()
                        && !has_flag(node, "x-kubernetes-embedded-resource")
                }
            },
            types,
        }
    }
}
