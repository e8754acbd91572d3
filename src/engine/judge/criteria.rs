//! The `match` of a constraint or a mutator.

use serde_json::Value;

use super::review::{Source, Subject};
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::labels::{NAME_LABEL, Requirement, glob_matches};
use crate::gatekeeper::{Selector, match_kinds};
use crate::krm::{GroupKind, Object};

/// The namespace of the object under review.
#[derive(Clone, Copy)]
pub enum Home<'h> {
    Cluster,
    /// Its kind has one, and its manifest does not say which.
    Unnamed,
    Named {
        name: &'h str,
        /// `None` if the Namespace is not at hand.
        labels: Option<&'h Value>,
        /// Whether it has the label with its name that an API server adds.
        has_name_label: bool,
    },
}

impl<'h> Home<'h> {
    /// The namespace that lists of names and selectors go by: for a Namespace, itself.
    pub fn of(self, subject: Subject<'h>) -> Self {
        match self {
            _ if subject.is_namespace() => {
                let labels = Some(&subject.0["metadata"]["labels"]);
                Self::Named { name: subject.name(), labels, has_name_label: false }
            }
            home => home,
        }
    }

    pub fn is_selected_by(self, selector: &[Requirement<'_>]) -> Result<bool, Unknown> {
        let (name, labels, has_name_label) = match self {
            Self::Unnamed if !selector.is_empty() => return Err(Unknown::Name),
            Self::Cluster | Self::Unnamed => return Ok(true),
            Self::Named { name, labels, has_name_label } => (name, labels, has_name_label),
        };
        let mut verdict = Ok(true);
        for requirement in selector {
            let value = match labels {
                _ if has_name_label && requirement.key == NAME_LABEL => Some(name),
                Some(labels) => labels[requirement.key].as_str(),
                None => {
                    verdict = Err(Unknown::Labels);
                    continue;
                }
            };
            if !requirement.allows(value) {
                return Ok(false);
            }
        }
        verdict
    }
}

/// What would have to be known of the namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Name,
    Labels,
}

impl Unknown {
    pub fn obstacle(self, subject: Subject<'_>) -> Obstacle {
        Obstacle::Beyond(match self {
            Self::Name => "it goes by namespace, and the object names none".to_owned(),
            Self::Labels => format!(
                "it goes by the labels of the Namespace {}, which is not at hand",
                subject.namespace()
            ),
        })
    }
}

pub struct Criteria<'a> {
    /// None means every kind.
    pub kinds: Vec<Selector<'a>>,
    /// Whether it takes only namespaced objects, or only the others.
    pub is_namespaced: Option<bool>,
    pub namespaces: Vec<&'a str>,
    pub excluded_namespaces: Vec<&'a str>,
    pub labels: Vec<Requirement<'a>>,
    pub namespace_labels: Vec<Requirement<'a>>,
    pub name: Option<&'a str>,
    pub source: Option<Source>,
}

impl<'a> Criteria<'a> {
    pub fn of(policy: &Object<'a>) -> Self {
        let text =
            |key| policy.node.text_at(&["spec", "match", key]).filter(|text| !text.is_empty());
        let texts = |key| policy.node.texts_at(&["spec", "match", key]);
        let selector = |key| Requirement::all_of(policy.node.dig(&["spec", "match", key]));
        Self {
            kinds: match_kinds(policy),
            is_namespaced: text("scope")
                .filter(|scope| *scope != "*")
                .map(|scope| scope == "Namespaced"),
            namespaces: texts("namespaces"),
            excluded_namespaces: texts("excludedNamespaces"),
            labels: selector("labelSelector"),
            namespace_labels: selector("namespaceSelector"),
            name: text("name"),
            source: text("source").and_then(|source| source.parse().ok()),
        }
    }

    pub fn selects_kind(&self, kind: GroupKind<'_>) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|selector| selector.selects(kind))
    }

    pub fn matches(
        &self,
        subject: Subject<'_>,
        home: Home<'_>,
        source: Source,
    ) -> Result<bool, Unknown> {
        let is_namespaced = !subject.is_namespace() && !matches!(home, Home::Cluster);
        // Only the start of a name that is yet to be generated is known.
        let is_named = |glob: &str| {
            glob_matches(glob, subject.name())
                || (glob.ends_with('*') && glob_matches(glob, subject.metadata("generateName")))
        };
        let is_candidate = self.selects_kind(subject.gvk().group_kind())
            && self.is_namespaced.is_none_or(|wanted| wanted == is_namespaced)
            && self.source.is_none_or(|wanted| wanted == source)
            && self.name.is_none_or(is_named)
            && self.labels.iter().all(|each| each.allows(subject.label(each.key)));
        if !is_candidate {
            return Ok(false);
        }
        let home = home.of(subject);
        match home {
            Home::Unnamed if !self.namespaces.is_empty() => return Err(Unknown::Name),
            Home::Named { name, .. } => {
                let is_in = |globs: &[&str]| globs.iter().any(|glob| glob_matches(glob, name));
                if is_in(&self.excluded_namespaces)
                    || !(self.namespaces.is_empty() || is_in(&self.namespaces))
                {
                    return Ok(false);
                }
            }
            _ => {}
        }
        home.is_selected_by(&self.namespace_labels)
    }
}
