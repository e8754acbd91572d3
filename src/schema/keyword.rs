//! The vocabulary of a schema.

use strum::{Display, EnumIter, EnumString, IntoStaticStr, VariantNames};

use crate::yaml::{Node, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, VariantNames)]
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
        match node.scalar() {
            Some(scalar) => Self::of_scalar(scalar),
            None if node.is_seq() => Some(Self::Array),
            None => Some(Self::Object),
        }
    }

    pub(super) fn of_scalar(scalar: Scalar<'_>) -> Option<Self> {
        Some(match scalar {
            Scalar::Null => return None,
            Scalar::Bool(_) => Self::Boolean,
            Scalar::Float(value) if value.fract() != 0.0 => Self::Number,
            Scalar::Int(_) | Scalar::Float(_) => Self::Integer,
            Scalar::String(_) => Self::String,
        })
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Number, Self::Integer)
    }
}

/// Every key that Kubernetes reads in a schema. It drops any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "camelCase")]
pub enum Keyword {
    Type,
    Description,
    Properties,
    Items,
    AdditionalItems,
    AdditionalProperties,
    AllOf,
    AnyOf,
    Default,
    Definitions,
    Dependencies,
    Enum,
    Example,
    ExclusiveMaximum,
    ExclusiveMinimum,
    ExternalDocs,
    Format,
    Id,
    MaxItems,
    MaxLength,
    MaxProperties,
    Maximum,
    MinItems,
    MinLength,
    MinProperties,
    Minimum,
    MultipleOf,
    Not,
    Nullable,
    OneOf,
    Pattern,
    PatternProperties,
    Required,
    Title,
    UniqueItems,
    #[strum(serialize = "$ref")]
    Ref,
    #[strum(serialize = "$schema")]
    Schema,
    #[strum(serialize = "x-kubernetes-embedded-resource")]
    EmbeddedResource,
    #[strum(serialize = "x-kubernetes-int-or-string")]
    IntOrString,
    #[strum(serialize = "x-kubernetes-list-map-keys")]
    ListMapKeys,
    #[strum(serialize = "x-kubernetes-list-type")]
    ListType,
    #[strum(serialize = "x-kubernetes-map-type")]
    MapType,
    #[strum(serialize = "x-kubernetes-preserve-unknown-fields")]
    PreserveUnknownFields,
    #[strum(serialize = "x-kubernetes-validations")]
    Validations,
}

impl Keyword {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The type that its value must have, and that of the value's items.
    pub fn takes(self) -> (Option<Type>, Option<Type>) {
        use Keyword as K;
        let own = match self {
            K::AllOf | K::AnyOf | K::OneOf | K::Validations => {
                return (Some(Type::Array), Some(Type::Object));
            }
            K::Required | K::ListMapKeys => return (Some(Type::Array), Some(Type::String)),
            K::AdditionalItems | K::AdditionalProperties | K::Default | K::Example | K::Items => {
                return (None, None);
            }
            K::Enum => Type::Array,
            K::Definitions | K::Dependencies | K::ExternalDocs | K::Not => Type::Object,
            K::PatternProperties | K::Properties => Type::Object,
            K::EmbeddedResource | K::IntOrString | K::PreserveUnknownFields => Type::Boolean,
            K::ExclusiveMaximum | K::ExclusiveMinimum | K::Nullable | K::UniqueItems => {
                Type::Boolean
            }
            K::MaxItems | K::MaxLength | K::MaxProperties => Type::Integer,
            K::MinItems | K::MinLength | K::MinProperties => Type::Integer,
            K::Maximum | K::Minimum | K::MultipleOf => Type::Number,
            K::Description | K::Format | K::Id | K::ListType | K::MapType => Type::String,
            K::Pattern | K::Ref | K::Schema | K::Title | K::Type => Type::String,
        };
        (Some(own), None)
    }

    /// This keyword's value in `schema`. A null is as good as none.
    pub fn of(self, schema: Node<'_>) -> Option<Node<'_>> {
        schema.get(self.name()).filter(|value| !value.is_null())
    }

    pub fn is_on(self, schema: Node<'_>) -> bool {
        self.of(schema).and_then(Node::as_bool) == Some(true)
    }
}

/// A key's name in JSON, where a plain `on` or `y` has become `true`.
pub fn field_name(key: Node<'_>) -> &str {
    match key.scalar() {
        Some(Scalar::Bool(true)) => "true",
        Some(Scalar::Bool(false)) => "false",
        _ => key.text().unwrap_or_default(),
    }
}

pub fn number(scalar: Scalar<'_>) -> Option<f64> {
    match scalar {
        Scalar::Int(value) => Some(value as f64),
        Scalar::Float(value) => Some(value),
        _ => None,
    }
}
