//! A value, which shares its parts and knows how large and how deep it is.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use super::number::Number;
use crate::engine::particulars::Particulars;

/// What one item of a collection takes in memory, with a share of the overhead.
pub const ITEM_BYTES: usize = 32;

pub type Fields = [(Value, Value)];

/// The variants are in OPA's order of types.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Null,
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    Array(Shared<Self>),
    /// Sorted by key.
    Object(Shared<(Self, Self)>),
    /// Sorted.
    Set(Shared<Self>),
}

#[derive(Clone, Debug)]
pub struct Shared<T>(Arc<Measured<T>>);

#[derive(Debug)]
struct Measured<T> {
    items: Vec<T>,
    weight: usize,
    depth: usize,
    particulars: Particulars,
}

impl<T> Shared<T> {
    fn new<const N: usize>(items: Vec<T>, values: impl Fn(&T) -> [&Value; N]) -> Self {
        let (mut weight, mut depth) = (0_usize, 0);
        for value in items.iter().flat_map(values) {
            weight = weight.saturating_add(value.weight()).saturating_add(ITEM_BYTES);
            depth = depth.max(value.depth());
        }
        Self(Arc::new(Measured {
            items,
            weight,
            depth: depth + 1,
            particulars: Particulars::default(),
        }))
    }

    fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Measured<(Value, Value)> {
    fn place_of(&self, name: &str) -> Option<usize> {
        let found = self.items.binary_search_by(|(key, _)| match key {
            // The first byte mostly decides, and costs no call.
            Value::String(key) => {
                key.bytes().next().cmp(&name.bytes().next()).then_with(|| (**key).cmp(name))
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => Ordering::Less,
            _ => Ordering::Greater,
        });
        found.ok()
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.particulars.see_all();
        &self.0.items
    }
}

impl<T: Ord> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl<T: Ord> Eq for Shared<T> {}

impl<T: Ord> PartialOrd for Shared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ord> Ord for Shared<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { (**self).cmp(other) }
    }
}

impl Value {
    pub fn array<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Array(Shared::new(items.into_iter().map(Into::into).collect(), |item| [item]))
    }

    pub fn set(members: impl IntoIterator<Item = Self>) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort();
        members.dedup();
        Self::Set(Shared::new(members, |member| [member]))
    }

    /// Of two fields with one key, the later counts.
    pub fn object(fields: impl IntoIterator<Item = (Self, Self)>) -> Self {
        Self::of_fields(fields.into_iter().collect())
    }

    /// It is not generic, so that the sort is compiled once.
    fn of_fields(mut fields: Vec<(Self, Self)>) -> Self {
        fields.reverse();
        fields.sort_by(|one, other| one.0.cmp(&other.0));
        fields.dedup_by(|one, other| one.0 == other.0);
        Self::Object(Shared::new(fields, |(key, value)| [key, value]))
    }

    /// For an object that was just made.
    pub fn with_particulars<'k>(mut self, keys: impl Iterator<Item = &'k str>) -> Self {
        if let Self::Object(Shared(object)) = &mut self {
            let particulars = keys.filter_map(|key| object.place_of(key)).collect();
            Arc::get_mut(object).into_iter().for_each(|own| own.particulars = particulars);
        }
        self
    }

    /// Its size in bytes if it shared nothing, which is what comparing or printing it costs.
    pub fn weight(&self) -> usize {
        match self {
            Self::String(text) | Self::Number(Number::Spelt(text)) => text.len(),
            Self::Array(items) | Self::Set(items) => items.0.weight,
            Self::Object(fields) => fields.0.weight,
            _ => 0,
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::Array(items) | Self::Set(items) => items.0.depth,
            Self::Object(fields) => fields.0.depth,
            _ => 0,
        }
    }

    /// The bytes that nothing else holds.
    pub fn own_bytes(&self) -> usize {
        let item = |value: &Self| ITEM_BYTES + value.own_bytes();
        match self {
            Self::String(text) | Self::Number(Number::Spelt(text))
                if Arc::strong_count(text) == 1 =>
            {
                ITEM_BYTES + text.len()
            }
            Self::Array(items) | Self::Set(items) if !items.is_shared() => {
                2 * ITEM_BYTES + items.iter().map(item).sum::<usize>()
            }
            Self::Object(fields) if !fields.is_shared() => {
                let each = fields.iter().map(|(key, value)| item(key) + item(value));
                2 * ITEM_BYTES + each.sum::<usize>()
            }
            _ => 0,
        }
    }

    /// Tells a collection from any other that is alive.
    pub fn address(&self) -> Option<usize> {
        match self {
            Self::Array(items) | Self::Set(items) => Some(Arc::as_ptr(&items.0).addr()),
            Self::Object(fields) => Some(Arc::as_ptr(&fields.0).addr()),
            _ => None,
        }
    }

    /// Whether it is plain at a glance that the two are the same.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(one), Self::String(other)) => one == other,
            _ => self.address().is_some_and(|own| other.address() == Some(own)),
        }
    }

    pub fn get(&self, key: &Self) -> Option<&Self> {
        match (self, key) {
            (Self::Object(_), Self::String(name)) => self.field(name),
            (Self::Object(fields), _) => {
                Some(&fields[fields.binary_search_by(|field| field.0.cmp(key)).ok()?].1)
            }
            (Self::Array(items), Self::Number(at)) => items.get(usize::try_from(at.whole()?).ok()?),
            (Self::Set(members), _) => members.get(members.binary_search(key).ok()?),
            _ => None,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Object(Shared(object)) = self else { return None };
        let at = object.place_of(name)?;
        object.particulars.see(at);
        Some(&object.items[at].1)
    }

    pub fn dig<'k>(&self, keys: impl IntoIterator<Item = &'k Self>) -> Option<&Self> {
        keys.into_iter().try_fold(self, Self::get)
    }

    /// Each key and its value. A scalar has none.
    pub fn entries(&self) -> impl Iterator<Item = (Self, &Self)> {
        (0..).map_while(move |at: usize| match self {
            Self::Array(items) => Some((at.into(), items.get(at)?)),
            Self::Set(members) => members.get(at).map(|member| (member.clone(), member)),
            Self::Object(fields) => fields.get(at).map(|(key, value)| (key.clone(), value)),
            _ => None,
        })
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn fields(&self) -> Option<&Fields> {
        if let Self::Object(fields) = self { Some(fields) } else { None }
    }

    /// Of an array or a set.
    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Array(items) | Self::Set(items) = self { Some(items) } else { None }
    }

    /// Objects are merged at every level. Otherwise `other` wins.
    pub fn overlaid(&self, other: &Self) -> Self {
        let (Some(below), Some(above)) = (self.fields(), other.fields()) else {
            return other.clone();
        };
        let merged = above.iter().map(|(key, value)| {
            (key.clone(), self.get(key).map_or_else(|| value.clone(), |old| old.overlaid(value)))
        });
        Self::object(below.iter().cloned().chain(merged))
    }

    /// With `value` at `path`, and objects on the way there.
    pub fn replaced(old: Option<&Self>, path: &[Self], value: &Self) -> Self {
        let Some((key, rest)) = path.split_first() else { return value.clone() };
        let old = old.filter(|old| old.fields().is_some());
        let inner = Self::replaced(old.and_then(|old| old.get(key)), rest, value);
        let kept = old.and_then(Self::fields).unwrap_or_default().iter().cloned();
        Self::object(kept.chain([(key.clone(), inner)]))
    }

    /// As Rego's `==` and `<` see the two.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => one.compare(other),
            _ => self.cmp(other),
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => one.compare(other).is_eq(),
            _ => self == other,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
            Self::Set(_) => "set",
        }
    }
}

macro_rules! conversions {
    ($($from:ty: $convert:expr;)*) => {$(
        impl From<$from> for Value {
            fn from(given: $from) -> Self {
                $convert(given)
            }
        }
    )*};
}

conversions! {
    bool: Value::Bool;
    Number: Value::Number;
    i64: |whole| Value::Number(Number::Whole(whole));
    usize: |count| Value::Number(Number::Whole(count as i64));
    &str: |text: &str| Value::String(text.into());
    String: |text: String| Value::String(text.into());
    BTreeSet<Value>: Value::set;
    BTreeMap<Value, Value>: Value::object;
}
