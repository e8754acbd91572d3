//! Kubernetes' rules for names and labels, and its label selectors.

use strum::{EnumString, VariantNames};

use crate::schema::Format;
use crate::yaml::Node;

pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// Gatekeeper's webhooks skip a Namespace that has this label.
pub const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

pub const KEY_RULE: &str = "use an optional DNS name and slash, then up to 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end";
pub const VALUE_RULE: &str = "use up to 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end";

pub fn is_object_name(name: &str) -> bool {
    Format::K8sLongName.accepts(name)
}

pub fn is_key(key: &str) -> bool {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_object_name) && !name.is_empty() && is_value(name)
}

pub fn is_value(value: &str) -> bool {
    let is_inner = |sign: char| "-_.".contains(sign);
    value.len() <= 63
        && value.chars().all(|sign| sign.is_ascii_alphanumeric() || is_inner(sign))
        && value.trim_matches(is_inner) == value
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

pub struct Requirement<'a> {
    pub key: &'a str,
    pub operator: Operator,
    pub values: Vec<&'a str>,
}

impl<'a> Requirement<'a> {
    /// Both halves of a selector as requirements. What is malformed is left out.
    pub fn all_of(selector: Option<Node<'a>>) -> Vec<Self> {
        let Some(selector) = selector else { return Vec::new() };
        let labels = selector.get("matchLabels").map(Node::entries).unwrap_or_default();
        let labels = labels.into_iter().filter_map(|(key, value)| {
            Some(Self { key: key.text()?, operator: Operator::In, values: vec![value.as_str()?] })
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
}

/// Gatekeeper allows a star at either end of a name. If `name` is a glob too, this says whether
/// `glob` matches all that it does.
pub fn glob_matches(glob: &str, name: &str) -> bool {
    match (glob.starts_with('*'), glob.ends_with('*'), glob.trim_matches('*')) {
        (true, true, part) => name.contains(part),
        (true, false, part) => name.ends_with(part),
        (false, true, part) => name.starts_with(part),
        (false, false, part) => name == part,
    }
}
