//! The object that a request is about, and the namespace that it is in.

use serde_json::Value;

use super::Gvk;
use super::label_selector::Requirement;
use super::labels::NAME_LABEL;
use crate::krm::GroupKind;

/// Reads the identity of an object in JSON. What is missing reads as the empty string.
#[derive(Clone, Copy)]
pub struct Subject<'v>(pub &'v Value);

impl<'v> Subject<'v> {
    pub fn gvk(self) -> Gvk<'v> {
        let text = |key| self.0[key].as_str().unwrap_or_default();
        Gvk::new(text("apiVersion"), text("kind"))
    }

    pub fn metadata(self, key: &str) -> &'v str {
        self.0["metadata"][key].as_str().unwrap_or_default()
    }

    pub fn name(self) -> &'v str {
        self.metadata("name")
    }

    pub fn namespace(self) -> &'v str {
        self.metadata("namespace")
    }

    pub fn is_namespace(self) -> bool {
        self.0["kind"] == GroupKind::NAMESPACE.kind && self.gvk().group.is_empty()
    }

    pub fn is_selected_by(self, selector: &[Requirement<'_>]) -> bool {
        self.unmet(selector).is_none()
    }

    /// The first requirement that its labels do not meet.
    pub fn unmet<'s, 'a>(self, selector: &'s [Requirement<'a>]) -> Option<&'s Requirement<'a>> {
        selector.iter().find(|each| !each.allows(self.0["metadata"]["labels"][each.key].as_str()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum Source {
    Original,
    /// Made by an expansion template.
    Generated,
}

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

/// What would have to be known of the namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    Name,
    Labels,
}

impl<'h> Home<'h> {
    /// A namespace as a cluster has it.
    pub fn named(name: &'h str, labels: Option<&'h Value>) -> Self {
        Self::Named { name, labels, has_name_label: true }
    }

    /// The namespace that lists of names and selectors go by: for a Namespace, itself.
    pub(super) fn of(self, subject: Subject<'h>) -> Self {
        match self {
            _ if subject.is_namespace() => {
                let labels = Some(&subject.0["metadata"]["labels"]);
                Self::Named { name: subject.name(), labels, has_name_label: false }
            }
            home => home,
        }
    }

    /// Whether `subject`, which is here, is a namespaced object. A Namespace is not.
    pub(super) fn is_namespaced(self, subject: Subject<'_>) -> bool {
        !subject.is_namespace() && !matches!(self, Self::Cluster)
    }

    /// The first requirement that its labels are known not to meet.
    pub fn unmet<'s, 'a>(self, selector: &'s [Requirement<'a>]) -> Option<&'s Requirement<'a>> {
        selector.iter().find(|each| self.is_selected_by(std::slice::from_ref(each)) == Ok(false))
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
