//! Which kinds a constraint, a mutator or an expansion template asks to see.

use super::Class;
use crate::krm::GroupKind;
use crate::yaml::{Path, View};

/// Every one of `kinds` in every one of `groups`. An empty list means any.
#[derive(Clone)]
pub struct Selector<'a> {
    pub field: Path,
    pub groups: Vec<&'a str>,
    pub kinds: Vec<&'a str>,
}

impl<'a> Selector<'a> {
    pub fn selects(&self, GroupKind { group, kind }: GroupKind<'_>) -> bool {
        self.selects_group(group) && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }

    pub fn selects_group(&self, group: &str) -> bool {
        self.groups.is_empty() || self.groups.contains(&group)
    }

    /// Each group with each kind, and a star for any.
    pub fn kinds_or_star(&self) -> impl Iterator<Item = GroupKind<'a>> {
        let kinds = if self.kinds.is_empty() { &["*"] } else { &self.kinds[..] };
        let groups = self.groups_or_star().iter();
        groups.flat_map(move |group| kinds.iter().map(|kind| GroupKind::new(group, kind)))
    }

    /// The groups as an admission rule spells them.
    pub fn groups_or_star(&self) -> &[&'a str] {
        if self.groups.is_empty() { &["*"] } else { &self.groups }
    }
}

pub fn match_kinds<'a>(policy: impl View<'a>) -> Vec<Selector<'a>> {
    let any_if_wild = |names: Vec<&'a str>| if names.contains(&"*") { Vec::new() } else { names };
    let entries = policy.items_at(&["spec", "match", "kinds"]).enumerate();
    let selectors = entries.map(|(index, entry)| Selector {
        field: Path::of(&["spec", "match", "kinds"]).index(index),
        groups: any_if_wild(entry.texts_at(&["apiGroups"])),
        kinds: any_if_wild(entry.texts_at(&["kinds"])),
    });
    selectors.collect()
}

/// None for an object that is no policy.
pub fn selectors<'a>(policy: impl View<'a>, class: Class) -> Vec<Selector<'a>> {
    let is_by_match = class == Class::Constraint
        || (class == Class::Mutator && policy.text_at(&["kind"]) == Some("AssignMetadata"));
    if is_by_match {
        let mut selectors = match_kinds(policy);
        if selectors.is_empty() {
            selectors.push(Selector {
                field: Path::of(&["spec", "match"]),
                groups: Vec::new(),
                kinds: Vec::new(),
            });
        }
        return selectors;
    }
    let entries = policy.items_at(&["spec", "applyTo"]).enumerate();
    let entries = entries.filter(|_| matches!(class, Class::Mutator | Class::Expansion));
    let selectors = entries.map(|(index, entry)| Selector {
        field: Path::of(&["spec", "applyTo"]).index(index),
        groups: entry.texts_at(&["groups"]),
        kinds: entry.texts_at(&["kinds"]),
    });
    // applyTo is literal: a star or an empty list selects nothing.
    let is_literal = |names: &[&str]| !names.is_empty() && !names.contains(&"*");
    selectors
        .filter(|selector| is_literal(&selector.groups) && is_literal(&selector.kinds))
        .collect()
}
