//! Where two `match`es take in the same objects.

use std::collections::BTreeSet;

use crate::gatekeeper::label_selector::{Requirement, contradicted};
use crate::gatekeeper::labels::glob_matches;
use crate::gatekeeper::{Criteria, Selector};
use crate::krm::GroupKind;

/// A kind in a namespace. A star stands for one that no list names.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub kind: GroupKind<'a>,
    pub namespace: &'a str,
}

impl Spot<'_> {
    pub fn is_in(self, criteria: &Criteria<'_>) -> bool {
        criteria.selects_kind(self.kind) && criteria.lists_namespace(self.namespace)
    }
}

/// The spots that both select, told apart by every name that they, `others` or `names` have.
pub fn shared<'a>(
    both: [&Criteria<'a>; 2],
    others: &[&Criteria<'a>],
    names: &[&'a str],
) -> Vec<Spot<'a>> {
    if are_apart(both) {
        return Vec::new();
    }
    let all = || both.iter().chain(others);
    let named = || all().flat_map(|it| &it.kinds).flat_map(Selector::kinds_or_star);
    let groups: BTreeSet<_> = named().map(|it| it.group).chain(["*"]).collect();
    let kinds: BTreeSet<_> = named().map(|it| it.kind).chain(["*"]).collect();
    let listed = all().flat_map(|it| it.namespaces.iter().chain(&it.excluded_namespaces));
    let mut namespaces: BTreeSet<_> = listed.chain(names).copied().chain(["*"]).collect();
    namespaces.retain(|name| both.iter().all(|it| it.lists_namespace(name)));
    let kinds =
        groups.iter().flat_map(|group| kinds.iter().map(|kind| GroupKind::new(group, kind)));
    let kinds = kinds.filter(|kind| both.iter().all(|it| it.selects_kind(*kind)));
    kinds
        .flat_map(|kind| namespaces.iter().map(move |namespace| Spot { kind, namespace }))
        .collect()
}

fn are_apart([a, b]: [&Criteria<'_>; 2]) -> bool {
    a.is_namespaced.zip(b.is_namespaced).is_some_and(|(a, b)| a != b)
        || a.source.zip(b.source).is_some_and(|(a, b)| a != b)
        || a.name.zip(b.name).is_some_and(|(a, b)| !glob_matches(a, b) && !glob_matches(b, a))
        || contradicted(a.labels.iter().chain(&b.labels)).is_some()
        || contradicted(a.namespace_labels.iter().chain(&b.namespace_labels)).is_some()
}

/// Whether `criteria` takes all that `both` select at `spot`.
pub fn takes_all(criteria: &Criteria<'_>, both: [&Criteria<'_>; 2], spot: Spot<'_>) -> bool {
    let follows = |wanted: &[Requirement<'_>], given: [&Vec<Requirement<'_>>; 2]| {
        wanted.iter().all(|each| given.into_iter().flatten().any(|it| it.implies(each)))
    };
    let is_named = |glob| both.iter().any(|it| glob_matches(glob, it.name.unwrap_or("*")));
    spot.is_in(criteria)
        && follows(&criteria.labels, both.map(|it| &it.labels))
        && follows(&criteria.namespace_labels, both.map(|it| &it.namespace_labels))
        && criteria.name.is_none_or(is_named)
        && criteria
            .is_namespaced
            .is_none_or(|own| both.iter().any(|it| it.is_namespaced == Some(own)))
        && criteria.source.is_none_or(|own| both.iter().any(|it| it.source == Some(own)))
}
