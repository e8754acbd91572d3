//! The questions that every applier answers. None has a default, so the compiler names each.

use super::{Controller, Listing};
use crate::finding::RuleId;
use crate::krm::{Object, RelPath, Visibility};

pub struct Applier {
    /// How a sentence names it.
    pub title: &'static str,
    /// Whether a package shows that it is meant for this applier.
    pub is_evident: fn(&Evidence<'_>) -> bool,
    /// Whether it sends the object to the cluster.
    pub sends: fn(&Candidate<'_>) -> bool,
    /// The extensions of the files that it opens when it walks a folder.
    pub extensions: &'static [&'static str],
    /// How to keep an object from it.
    pub how_to_hide: &'static str,
    /// Whether it sends even local configuration from `pre/` and `post/`, so none may be put there.
    pub needs_bare_stages: bool,
    /// Whether annotations can keep an object to some clusters.
    pub selects_clusters: bool,
    pub ordering: Ordering,
    pub pruning: Pruning,
    pub delivery: Delivery,
    /// What the user has to set up, which gatefold cannot see.
    pub reminders: fn(&Listing) -> Vec<&'static str>,
    /// The rules that run for it alone.
    pub own_rules: &'static [RuleId],
    pub splits_by_default: bool,
    pub normalizes_by_default: bool,
}

impl Applier {
    pub fn controller(&self) -> Option<&'static dyn Controller> {
        match self.delivery {
            Delivery::Controller(controller) => Some(controller),
            _ => None,
        }
    }
}

/// What a package with no configuration shows of its applier.
pub struct Evidence<'e> {
    pub objects: Vec<&'e Object<'e>>,
    /// Whether it has a Kptfile of the user's, or an inventory.
    pub is_kpt_package: bool,
}

/// An object that an applier may come across.
pub struct Candidate<'c> {
    pub file: &'c RelPath,
    pub listing: &'c Listing,
    pub is_local_config: bool,
    pub visibility: Visibility,
    /// Whether the package is laid out in `pre/` and `post/`.
    pub is_split: bool,
}

impl<'c> Candidate<'c> {
    /// An ordinary object, before any split.
    pub fn plain(file: &'c RelPath, listing: &'c Listing) -> Self {
        let visibility = Visibility::Visible;
        Self { file, listing, is_local_config: false, visibility, is_split: false }
    }

    /// Whether `kustomize build` of the package gives it.
    pub(super) fn is_built(&self) -> bool {
        !self.is_local_config && self.listing.reaches(self.file)
    }
}

/// What makes a constraint wait for its template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    DependsOn,
    SyncWaves,
    /// One Flux Kustomization per stage, each depending on the one before.
    FluxKustomizations,
    /// Only the order of the commands.
    Commands,
}

/// What becomes of a live object that it is no longer given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pruning {
    Never,
    /// It is deleted if a kpt inventory lists it.
    ByInventory,
    /// It is deleted if the last revision of a Helm release holds it.
    ByRelease,
    /// It is deleted if the controller has it on record.
    ByController,
}

/// How a package reaches the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    ServerSideApply,
    KptLive,
    HelmUpgrade,
    /// A controller pulls it from a repository.
    Controller(&'static dyn Controller),
}
