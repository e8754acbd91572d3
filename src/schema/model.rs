//! A schema, read once for any number of values. What is malformed in it accepts anything.

use std::cell::OnceCell;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::format::Format;
use super::keyword::{Keyword, Type, field_name, number};
use super::pattern::Pattern;
use crate::near_miss::NearMisses;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Structural,
    /// Gatekeeper's `legacySchema`: objects keep unknown fields, and types may be left out.
    Legacy,
}

#[derive(Default)]
pub struct Schema<'a> {
    pub(super) types: &'static [Type],
    pub nullable: bool,
    pub(super) keeps_unknown: bool,
    pub(super) is_resource: bool,
    pub default: Option<Node<'a>>,
    pub required: Vec<&'a str>,
    pub properties: IndexMap<&'a str, Schema<'a>, FixedState>,
    /// The places in `properties` of those that have a default.
    pub(super) defaulted: Vec<usize>,
    pub(super) additional: Additional<'a>,
    pub items: Option<Box<Schema<'a>>>,
    pub(super) checks: Vec<Check<'a>>,
    pub(super) spellings: OnceCell<Box<NearMisses<'a>>>,
}

/// What `additionalProperties` says.
#[derive(Default)]
pub enum Additional<'a> {
    #[default]
    Unset,
    Forbidden,
    /// `true` allows any value, and yet drops the fields of an object.
    Allowed(Box<Schema<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub is_upper: bool,
    pub is_exclusive: bool,
    pub limit: f64,
}

pub enum Check<'a> {
    /// The choices, and for a quick answer those that are strings, sorted.
    Enum(Node<'a>, Vec<&'a str>),
    Pattern(Pattern<'a>),
    Format(&'a str, Format),
    Range(Bound),
    MultipleOf(f64),
    /// Characters, items or fields, by the type that it applies to.
    Size(Type, Bound),
    /// The items differ in these keys; with none, as wholes.
    Distinct(Vec<&'a str>),
    AllOf(Vec<Schema<'a>>),
    AnyOf(Vec<Schema<'a>>),
    OneOf(Vec<Schema<'a>>),
    Not(Box<Schema<'a>>),
}

impl<'a> Schema<'a> {
    pub fn read(node: Node<'a>, dialect: Dialect) -> Self {
        let mut schema = Self::default();
        let mut is_int_or_string = false;
        for (key, value) in node.entries() {
            let Some(keyword) = key.text().and_then(|name| name.parse().ok()) else { continue };
            let is_on = || value.as_bool() == Some(true);
            match keyword {
                Keyword::Description => {}
                _ if value.is_null() => {}
                Keyword::Type => schema.types = types_named(value),
                Keyword::IntOrString => is_int_or_string = is_on(),
                Keyword::Nullable => schema.nullable = is_on(),
                Keyword::PreserveUnknownFields => schema.keeps_unknown = is_on(),
                Keyword::EmbeddedResource => schema.is_resource = is_on(),
                Keyword::Default => schema.default = Some(value),
                Keyword::Required => schema.required = value.texts_at(&[]),
                Keyword::Properties => {
                    let read = |(name, inner)| (field_name(name), Self::read(inner, dialect));
                    schema.properties = value.entries().into_iter().map(read).collect();
                }
                Keyword::Items if value.is_map() => {
                    schema.items = Some(Box::new(Self::read(value, dialect)));
                }
                Keyword::AdditionalProperties => {
                    schema.additional = match value.as_bool() {
                        Some(false) => Additional::Forbidden,
                        Some(true) => Additional::Allowed(Box::new(Self {
                            nullable: true,
                            ..Self::default()
                        })),
                        None => Additional::Allowed(Box::new(Self::read(value, dialect))),
                    };
                }
                _ => schema.checks.extend(Check::read(keyword, value, node)),
            }
        }
        if is_int_or_string {
            schema.types = &[Type::Integer, Type::String];
        }
        let lacks_items = schema.types == [Type::Array] && schema.items.is_none();
        schema.keeps_unknown |= lacks_items
            || (dialect == Dialect::Legacy && matches!(schema.types, [] | [Type::Object]));
        let properties = schema.properties.values().enumerate();
        schema.defaulted = properties.filter_map(|(at, inner)| inner.default.map(|_| at)).collect();
        schema
    }

    /// An object of these fields and no other.
    pub fn of_fields(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self { types: &[Type::Object], properties: fields.into_iter().collect(), ..Self::default() }
    }

    pub fn anything() -> Self {
        Self { nullable: true, keeps_unknown: true, ..Self::default() }
    }

    /// The schema of the value under `name`.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(match &self.additional {
            Additional::Allowed(rest) => Some(rest),
            _ => None,
        })
    }

    /// Whether an object may hold fields that the schema does not describe.
    pub fn is_open(&self) -> bool {
        self.keeps_unknown || self.is_resource
    }

    pub(super) fn says_nothing_of_fields(&self) -> bool {
        self.properties.is_empty()
            && self.required.is_empty()
            && !self.is_resource
            && matches!(self.additional, Additional::Unset)
    }

    pub fn allows(&self, wanted: Type) -> bool {
        self.types.is_empty() || self.types.contains(&wanted)
    }

    pub fn is_of(&self, only: Type) -> bool {
        self.types == [only]
    }

    /// The property that `name` is most likely a misspelling of.
    pub fn nearest_property(&self, name: &str) -> Option<&'a str> {
        let index = || Box::new(NearMisses::new(self.properties.keys().copied()));
        let spellings = self.spellings.get_or_init(index);
        // Kubernetes itself says `groups` in one place and `apiGroups` in another.
        let prefixed = name.strip_prefix("api").map_or_else(|| format!("api{name}"), String::from);
        let is_variant = |known: &str| {
            known.eq_ignore_ascii_case(&prefixed) || known.strip_suffix('s') == Some(name)
        };
        let variant = |spelling: &str| spellings.closest(spelling, is_variant);
        spellings
            .closest(name, |_| true)
            .or_else(|| variant(&format!("{name}s")))
            .or_else(|| variant(&prefixed))
    }
}

fn types_named(name: Node<'_>) -> &'static [Type] {
    match name.text().and_then(|name| name.parse().ok()) {
        Some(Type::Array) => &[Type::Array],
        Some(Type::Boolean) => &[Type::Boolean],
        Some(Type::Integer) => &[Type::Integer],
        Some(Type::Number) => &[Type::Number],
        Some(Type::Object) => &[Type::Object],
        Some(Type::String) => &[Type::String],
        None => &[],
    }
}

impl<'a> Check<'a> {
    fn read(keyword: Keyword, value: Node<'a>, schema: Node<'a>) -> Option<Self> {
        let limit = || number(value.scalar()?);
        let bound =
            |is_upper, is_exclusive| Some(Bound { is_upper, is_exclusive, limit: limit()? });
        let size = |of, is_upper| Some(Self::Size(of, bound(is_upper, false)?));
        let branch = |node| Schema::read(node, Dialect::Structural);
        let branches = || (!value.is_empty()).then(|| value.items().map(branch).collect());
        match keyword {
            Keyword::Enum => {
                let mut texts: Vec<_> = value.items().filter_map(Node::as_str).collect();
                texts.sort_unstable();
                value.items().next().map(|_| Self::Enum(value, texts))
            }
            Keyword::Pattern => Some(Self::Pattern(Pattern::new(value.as_str()?))),
            Keyword::Format => Some(Self::Format(value.text()?, Format::named(value.text()?)?)),
            Keyword::Maximum => {
                bound(true, Keyword::ExclusiveMaximum.is_on(schema)).map(Self::Range)
            }
            Keyword::Minimum => {
                bound(false, Keyword::ExclusiveMinimum.is_on(schema)).map(Self::Range)
            }
            Keyword::MultipleOf => limit().map(Self::MultipleOf),
            Keyword::MaxLength => size(Type::String, true),
            Keyword::MinLength => size(Type::String, false),
            Keyword::MaxItems => size(Type::Array, true),
            Keyword::MinItems => size(Type::Array, false),
            Keyword::MaxProperties => size(Type::Object, true),
            Keyword::MinProperties => size(Type::Object, false),
            Keyword::ListType => match value.text()? {
                "set" => Some(Self::Distinct(Vec::new())),
                "map" => Some(Self::Distinct(schema.texts_at(&[Keyword::ListMapKeys.name()]))),
                _ => None,
            },
            Keyword::AllOf => branches().map(Self::AllOf),
            Keyword::AnyOf => branches().map(Self::AnyOf),
            Keyword::OneOf => branches().map(Self::OneOf),
            Keyword::Not => value.is_map().then(|| Self::Not(Box::new(branch(value)))),
            _ => None,
        }
    }
}

impl Bound {
    pub fn allows(self, value: f64) -> bool {
        let room = if self.is_upper { self.limit - value } else { value - self.limit };
        room > 0.0 || (room == 0.0 && !self.is_exclusive)
    }
}
