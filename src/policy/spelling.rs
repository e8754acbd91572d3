//! Which known resources a policy names, and what it meant by a name that is none of them.

use std::cell::OnceCell;

use crate::admission::Catalog;
use crate::gatekeeper;
use crate::krm::builtin::{self, Resource};
use crate::krm::{GroupKind, Object};
use crate::near_miss::NearMisses;

/// What `match.kinds` selects. `None` unless that is a list of known kinds.
pub fn matched_resources<'a>(
    catalog: &Catalog<'a>,
    policy: &Object<'_>,
) -> Option<Vec<Resource<'a>>> {
    let mut resources = Vec::new();
    for selector in gatekeeper::match_kinds(policy.node) {
        for kind in Some(&selector.kinds).filter(|kinds| !kinds.is_empty())? {
            let before = resources.len();
            for group in selector.groups_or_star() {
                let known = catalog.resources_of(GroupKind { group, kind });
                if known.is_empty() && !catalog.is_built_in(group) {
                    return None;
                }
                resources.extend(known);
            }
            if resources.len() == before {
                return None;
            }
        }
    }
    (!resources.is_empty()).then_some(resources)
}

/// Each method says what to write instead, if a name is surely misspelt or in the wrong group.
/// No groups means any.
pub struct Speller<'c, 'a> {
    catalog: &'c Catalog<'a>,
    kinds: OnceCell<NearMisses<'a>>,
}

impl<'c, 'a> Speller<'c, 'a> {
    pub fn new(catalog: &'c Catalog<'a>) -> Self {
        Self { catalog, kinds: OnceCell::new() }
    }

    pub fn resource(&self, name: &str, groups: &[&str]) -> Option<String> {
        self.correction(name, groups, |known| known.plural)
    }

    pub fn kind(&self, name: &str, groups: &[&str]) -> Option<String> {
        if !self.catalog.named(name).is_empty() {
            return self.correction(name, groups, |known| known.group_kind.kind);
        }
        if name.contains("${") || builtin::SUBRESOURCE_KINDS.iter().any(|known| known.kind == name)
        {
            return None;
        }
        // Where a custom kind could be meant, only the closest of misses counts.
        let is_closed =
            !groups.is_empty() && groups.iter().all(|group| !group.contains(['.', '*', '$']));
        let is_meant = |kind: &str| {
            let is_there = self.catalog.named(kind).iter().any(|known| is_among(groups, known));
            is_closed || (is_there && strsim::osa_distance(kind, name) == 1)
        };
        let kinds = self.kinds.get_or_init(|| NearMisses::new(self.catalog.kinds()));
        match kinds.closest(name, is_meant) {
            Some(meant) => self
                .correction(meant, groups, |known| known.group_kind.kind)
                .or(Some(format!("write {meant:?}"))),
            None if name.contains(['*', ',', ' ', '/']) => {
                Some("name each kind in full, or write a lone * for all".into())
            }
            None => is_closed.then(|| {
                "Kubernetes has no such kind there; a custom kind needs its own API group".into()
            }),
        }
    }

    fn correction(
        &self,
        name: &str,
        groups: &[&str],
        spelling: fn(&Resource<'a>) -> &'a str,
    ) -> Option<String> {
        let candidates = self.catalog.named(name);
        let mut in_groups = candidates.iter().filter(|known| is_among(groups, known));
        if in_groups.clone().any(|known| spelling(known) == name) {
            return None;
        }
        if let Some(known) = in_groups.next() {
            return Some(format!("write {:?}", spelling(known)));
        }
        // A group that we do not know may well have a resource of this name, if it can be a CRD's.
        let is_familiar = |group: &&str| {
            let is_near = |known: &Resource<'_>| {
                let own = known.group_kind.group;
                !own.is_empty() && (own.starts_with(group) || strsim::osa_distance(own, group) <= 2)
            };
            let is_no_crds =
                !group.contains('.') || group.contains('/') || group.ends_with(".k8s.io");
            !group.contains('$') && (is_no_crds || candidates.iter().any(is_near))
        };
        let known = candidates.first().filter(|_| groups.iter().all(is_familiar))?;
        Some(format!("write {:?} with the API group {:?}", spelling(known), known.group_kind.group))
    }
}

fn is_among(groups: &[&str], known: &Resource<'_>) -> bool {
    groups.is_empty() || groups.contains(&"*") || groups.contains(&known.group_kind.group)
}
