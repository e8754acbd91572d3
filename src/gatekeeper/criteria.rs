//! Whether the `match` of a constraint or a mutator takes in an object.

use foldhash::HashSet;

use super::label_selector::Requirement;
use super::labels::glob_matches;
use super::selection::{Selector, match_kinds};
use super::subject::{Home, Source, Subject, Unknown};
use crate::finding::listing;
use crate::krm::GroupKind;
use crate::yaml::View;

/// A field of `match`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum MatchField {
    Kinds,
    Scope,
    Namespaces,
    ExcludedNamespaces,
    LabelSelector,
    NamespaceSelector,
    Name,
    Source,
}

#[derive(Clone)]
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
        Ok(self.passes_over_home(home)?.is_none())
    }

    fn passes_over_home(&self, home: Home<'_>) -> Result<Option<MatchField>, Unknown> {
        Ok(match home {
            Home::Unnamed if !self.namespaces.is_empty() => return Err(Unknown::Name),
            Home::Named { name, .. } if !self.lists_namespace(name) => {
                let is_listed = self.namespaces_or_star().iter().any(|it| glob_matches(it, name));
                Some(if is_listed {
                    MatchField::ExcludedNamespaces
                } else {
                    MatchField::Namespaces
                })
            }
            _ if home.is_selected_by(&self.namespace_labels)? => None,
            _ => Some(MatchField::NamespaceSelector),
        })
    }

    /// Whether an admission policy reads it as Gatekeeper does.
    pub fn is_read_alike_for(&self, subject: Subject<'_>) -> bool {
        self.is_namespaced.is_none() && self.source.is_none() && !subject.is_namespace()
    }

    /// As the admission policy of a CEL template reads it: that knows no `scope` and no `source`,
    /// and holds no Namespace to the lists of names.
    pub fn for_admission_policy(&self, subject: Subject<'_>) -> Self {
        let mut read = Self { is_namespaced: None, source: None, ..self.clone() };
        if subject.is_namespace() {
            (read.namespaces, read.excluded_namespaces) = (Vec::new(), Vec::new());
        }
        read
    }

    pub fn matches(
        &self,
        subject: Subject<'_>,
        home: Home<'_>,
        source: Source,
    ) -> Result<bool, Unknown> {
        Ok(self.passes_over(subject, home, source)?.is_none())
    }

    /// A field that does not take in the object. Those that need no namespace go first.
    pub fn passes_over(
        &self,
        subject: Subject<'_>,
        home: Home<'_>,
        source: Source,
    ) -> Result<Option<MatchField>, Unknown> {
        // Only the start of a name that is yet to be generated is known.
        let is_named = |glob: &str| {
            glob_matches(glob, subject.name())
                || (glob.ends_with('*') && glob_matches(glob, subject.metadata("generateName")))
        };
        Ok(Some(if !self.selects_kind(subject.gvk().group_kind()) {
            MatchField::Kinds
        } else if self.is_namespaced.is_some_and(|wanted| wanted != home.is_namespaced(subject)) {
            MatchField::Scope
        } else if self.source.is_some_and(|wanted| wanted != source) {
            MatchField::Source
        } else if !self.name.is_none_or(is_named) {
            MatchField::Name
        } else if !subject.is_selected_by(&self.labels) {
            MatchField::LabelSelector
        } else {
            return self.passes_over_home(home.of(subject));
        }))
    }

    /// What `field`, which has passed over the object, asks for.
    pub fn asks_for(&self, field: MatchField, subject: Subject<'_>, home: Home<'_>) -> String {
        let home = home.of(subject);
        let namespace = if let Home::Named { name, .. } = home { name } else { "" };
        let shown = |unmet: Option<&Requirement<'_>>| listing(unmet, "and");
        match field {
            MatchField::Kinds => {
                let kinds = self.kinds.iter().flat_map(Selector::kinds_or_star);
                let kinds = kinds.map(|kind| match kind.group {
                    "*" => kind.kind.to_owned(),
                    // The group is easily forgotten, and then it is the only difference.
                    "" if kind.kind == subject.gvk().kind || kind.kind == "*" => {
                        format!("{} of the core group", kind.kind)
                    }
                    _ => kind.to_string(),
                });
                format!("it takes only {}", listing(kinds, "and"))
            }
            MatchField::Scope if self.is_namespaced == Some(true) => {
                "it takes only namespaced objects".to_owned()
            }
            MatchField::Scope => "it takes only cluster-scoped objects".to_owned(),
            MatchField::Namespaces => {
                format!("it takes only {}, and not {namespace}", listing(&self.namespaces, "and"))
            }
            MatchField::ExcludedNamespaces => {
                let globs = self.excluded_namespaces.iter();
                let globs = globs.filter(|glob| glob_matches(glob, namespace));
                format!("it leaves out {}", listing(globs, "and"))
            }
            MatchField::LabelSelector => {
                format!("the object's labels do not meet {}", shown(subject.unmet(&self.labels)))
            }
            MatchField::NamespaceSelector => {
                let unmet = shown(home.unmet(&self.namespace_labels));
                format!("the labels of the Namespace {namespace} do not meet {unmet}")
            }
            MatchField::Name => format!("it takes only {}", self.name.unwrap_or_default()),
            MatchField::Source if self.source == Some(Source::Generated) => {
                "it takes only what an ExpansionTemplate generates".to_owned()
            }
            MatchField::Source => "it takes nothing that an ExpansionTemplate generates".to_owned(),
        }
    }
}
