//! Whether the `match` of a constraint or a mutator takes in an object.

use foldhash::HashSet;

use super::label_selector::Requirement;
use super::labels::glob_matches;
use super::selection::{Selector, match_kinds};
use super::subject::{Home, Source, Subject, Unknown};
use crate::krm::GroupKind;
use crate::yaml::View;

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
    pub fn of(policy: impl View<'a>) -> Self {
        let text = |key| policy.text_at(&["spec", "match", key]).filter(|text| !text.is_empty());
        let texts = |key| policy.texts_at(&["spec", "match", key]);
        let selector = |key| Requirement::all_of(policy.dig(&["spec", "match", key]));
        Self {
            kinds: match_kinds(policy),
            // Gatekeeper takes a scope that it does not know for any.
            is_namespaced: match text("scope") {
                Some("Namespaced") => Some(true),
                Some("Cluster") => Some(false),
                _ => None,
            },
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

    pub fn may_select_group(&self, group: &str) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|selector| selector.selects_group(group))
    }

    /// Goes by its lists of names alone.
    pub fn lists_namespace(&self, name: &str) -> bool {
        let is_in = |globs: &[&str]| globs.iter().any(|glob| glob_matches(glob, name));
        (self.namespaces.is_empty() || is_in(&self.namespaces)) && !is_in(&self.excluded_namespaces)
    }

    /// Whether `excludedNamespaces` takes out all that `namespaces` has.
    pub fn lists_no_namespace(&self) -> bool {
        // Both lists may be long, so only the globs are searched.
        let (globs, names): (HashSet<&str>, HashSet<_>) =
            self.excluded_namespaces.iter().partition(|each| each.contains('*'));
        self.namespaces_or_star().iter().all(|included| {
            names.contains(included) || globs.iter().any(|glob| glob_matches(glob, included))
        })
    }

    pub(super) fn namespaces_or_star(&self) -> &[&'a str] {
        if self.namespaces.is_empty() { &["*"] } else { &self.namespaces }
    }

    pub(super) fn selects_home(&self, home: Home<'_>) -> Result<bool, Unknown> {
        match home {
            Home::Unnamed if !self.namespaces.is_empty() => Err(Unknown::Name),
            Home::Named { name, .. } if !self.lists_namespace(name) => Ok(false),
            _ => home.is_selected_by(&self.namespace_labels),
        }
    }

    pub fn matches(
        &self,
        subject: Subject<'_>,
        home: Home<'_>,
        source: Source,
    ) -> Result<bool, Unknown> {
        // Only the start of a name that is yet to be generated is known.
        let is_named = |glob: &str| {
            glob_matches(glob, subject.name())
                || (glob.ends_with('*') && glob_matches(glob, subject.metadata("generateName")))
        };
        let is_candidate = self.selects_kind(subject.gvk().group_kind())
            && self.is_namespaced.is_none_or(|wanted| wanted == home.is_namespaced(subject))
            && self.source.is_none_or(|wanted| wanted == source)
            && self.name.is_none_or(is_named)
            && subject.is_selected_by(&self.labels);
        Ok(is_candidate && self.selects_home(home.of(subject))?)
    }
}
