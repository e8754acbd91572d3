//! Kubernetes' label selectors: what one takes in, and whether it is valid.

use std::fmt;

use foldhash::HashMap;
use strum::{Display, EnumString, VariantNames};

use super::labels::{is_key, is_value};
use crate::schema::placeholder::fill;
use crate::yaml::{Path, View};

/// No label has this value, so it stands for all that no requirement lists.
const UNLISTED: &str = " ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(Clone)]
pub struct Requirement<'a> {
    pub key: &'a str,
    pub operator: Operator,
    pub values: Vec<&'a str>,
}

impl<'a> Requirement<'a> {
    /// Both parts of a selector as requirements. What is malformed is left out.
    pub fn all_of<V: View<'a>>(selector: Option<V>) -> Vec<Self> {
        let Some(selector) = selector else { return Vec::new() };
        let labels = selector.get("matchLabels").into_iter().flat_map(V::fields);
        let labels = labels.filter_map(|(key, value)| {
            Some(Self { key, operator: Operator::In, values: vec![value.as_str()?] })
        });
        let expressions = selector.items_at(&["matchExpressions"]).filter_map(|entry| {
            let (key, operator) = (entry.text_at(&["key"])?, entry.text_at(&["operator"])?);
            Some(Self {
                key,
                operator: operator.parse().ok()?,
                values: entry.texts_at(&["values"]),
            })
        });
        labels.chain(expressions).collect()
    }

    /// `value` is that of the label, if it is there.
    pub fn allows(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.contains(&value));
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    /// Whether all that meets this meets `other` too.
    pub fn implies(&self, other: &Requirement<'_>) -> bool {
        let listed = self.values.iter().chain(&other.values).copied();
        let mut values = listed.chain([UNLISTED]).map(Some).chain([None]);
        self.key == other.key && values.all(|value| !self.allows(value) || other.allows(value))
    }
}

/// As `kubectl --selector` takes it.
impl fmt::Display for Requirement<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key;
        match (self.operator, &self.values[..]) {
            (Operator::In, [value]) => write!(out, "{key}={value}"),
            (Operator::NotIn, [value]) => write!(out, "{key}!={value}"),
            (Operator::In, values) => write!(out, "{key} in ({})", values.join(",")),
            (Operator::NotIn, values) => write!(out, "{key} notin ({})", values.join(",")),
            (Operator::Exists, _) => write!(out, "{key}"),
            (Operator::DoesNotExist, _) => write!(out, "!{key}"),
        }
    }
}

/// A label for which no value, and no absence, meets all of several requirements.
pub fn contradicted<'r, 'a: 'r>(
    requirements: impl Iterator<Item = &'r Requirement<'a>> + Clone,
) -> Option<&'a str> {
    let mut by_key: HashMap<&str, Vec<&Requirement<'_>>> = HashMap::default();
    requirements.clone().for_each(|each| by_key.entry(each.key).or_default().push(each));
    let is_impossible = |all: &[&Requirement<'_>]| {
        let listed =
            all.iter().find(|each| each.operator == Operator::In).map(|each| &each.values[..]);
        let is_open = all.iter().flat_map(|each| &each.values).any(|value| value.contains("${"));
        let mut candidates = listed.unwrap_or(&[UNLISTED]).iter().copied().map(Some).chain([None]);
        all.len() > 1
            && !is_open
            && !candidates.any(|value| all.iter().all(|each| each.allows(value)))
    };
    let mut keys = requirements.map(|each| each.key);
    keys.find(|key| by_key.remove(key).is_some_and(|all| is_impossible(&all)))
}

#[derive(Debug, thiserror::Error)]
pub enum SelectorFault {
    #[error("{0:?} is not a valid label key")]
    Key(String),
    #[error("{0:?} is not a valid label value")]
    Value(String),
    #[error("{0:?} is not an operator")]
    Operator(String),
    #[error("{0} needs values")]
    NoValues(Operator),
    #[error("{0} takes no values")]
    HasValues(Operator),
}

/// Why Kubernetes would refuse the selector at `field`. What a placeholder leaves open passes, and
/// a value of the wrong type is for the schema to report.
pub fn faults<'a, V: View<'a>>(selector: V, field: &Path) -> Vec<(Path, SelectorFault)> {
    let bad_key =
        |key| fill(key).filter(|key| !is_key(key)).map(|key| SelectorFault::Key(key.into()));
    let bad_value = |value: V| {
        let value = fill(value.as_str()?).filter(|value| !is_value(value))?;
        Some(SelectorFault::Value(value.into()))
    };
    let mut faults = Vec::new();
    for (key, value) in selector.get("matchLabels").into_iter().flat_map(V::fields) {
        let fault = bad_key(key).or_else(|| bad_value(value));
        faults.extend(fault.map(|fault| (field.key("matchLabels").key(key.to_owned()), fault)));
    }
    for (index, expression) in selector.items_at(&["matchExpressions"]).enumerate() {
        let at = |key| field.key("matchExpressions").index(index).key(key);
        // Go reads a missing string as the empty one.
        let text = |key| match expression.get(key).filter(|value| !value.is_null()) {
            Some(value) => value.as_str(),
            None => Some(""),
        };
        faults.extend(text("key").and_then(bad_key).map(|fault| (at("key"), fault)));
        for (index, value) in expression.items_at(&["values"]).enumerate() {
            faults.extend(bad_value(value).map(|fault| (at("values").index(index), fault)));
        }
        let has_values = expression.get("values").is_some_and(|values| {
            values.items().next().is_some()
                || values.spelling().is_some_and(|text| !text.is_empty())
        });
        let fault = text("operator").and_then(fill).and_then(|name| match name.parse() {
            Err(_) => Some(SelectorFault::Operator(name.into())),
            Ok(operator @ (Operator::In | Operator::NotIn)) => {
                (!has_values).then_some(SelectorFault::NoValues(operator))
            }
            Ok(operator) => has_values.then_some(SelectorFault::HasValues(operator)),
        });
        faults.extend(fault.map(|fault| (at("operator"), fault)));
    }
    faults
}
