//! A kind in one version of one group, as `applyTo`, expansion and syncing name it.

use std::fmt;

use crate::krm::GroupKind;
use crate::yaml::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gvk<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
}

impl<'a> Gvk<'a> {
    /// From a mapping of `group`, `version` and `kind`.
    pub fn read(node: impl View<'a>) -> Self {
        let part = |key| node.text_at(&[key]).unwrap_or_default();
        Self { group: part("group"), version: part("version"), kind: part("kind") }
    }

    pub fn new(api_version: &'a str, kind: &'a str) -> Self {
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        Self { group, version, kind }
    }

    pub fn api_version(self) -> String {
        match self.group {
            "" => self.version.to_owned(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// Every combination of a mapping's `groups`, `versions` and `kinds`.
    pub fn product(entry: impl View<'a>) -> Vec<Self> {
        // Three lists of a thousand names must not become a billion.
        const MOST: usize = 4096;
        let [groups, versions, kinds] =
            ["groups", "versions", "kinds"].map(|key| entry.texts_at(&[key]));
        let pairs =
            groups.iter().flat_map(|group| versions.iter().map(move |version| (*group, *version)));
        let all = pairs.flat_map(|(group, version)| {
            kinds.iter().map(move |kind| Self { group, version, kind })
        });
        all.take(MOST).collect()
    }

    /// What a mutator or an expansion template applies to.
    pub fn applied_by(object: impl View<'a>) -> impl Iterator<Item = Self> {
        object.items_at(&["spec", "applyTo"]).flat_map(Self::product)
    }

    /// What a Config or a SyncSet puts in `data.inventory`.
    pub fn synced_by(setting: impl View<'a>) -> impl Iterator<Item = Self> {
        let in_config = setting.items_at(&["spec", "sync", "syncOnly"]);
        setting.items_at(&["spec", "gvks"]).chain(in_config).map(Self::read)
    }

    pub fn group_kind(self) -> GroupKind<'a> {
        GroupKind::new(self.group, self.kind)
    }
}

/// `apps/v1 Deployment`.
impl fmt::Display for Gvk<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.api_version(), self.kind)
    }
}
