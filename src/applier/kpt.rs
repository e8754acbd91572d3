//! `kpt live apply` walks the whole folder, and reads no kustomization and no nested `.krmignore`.

use super::{Applier, Delivery, Ordering, Pruning};
use crate::finding::RuleId;
use crate::krm::Visibility;

pub static KPT: Applier = Applier {
    title: "kpt live apply",
    is_evident: |package| package.is_kpt_package,
    sends: |object| !object.is_local_config && object.visibility != Visibility::HiddenByRoot,
    extensions: &["yaml", "yml"],
    how_to_hide: "annotate it with config.kubernetes.io/local-config: \"true\"",
    needs_bare_stages: false,
    selects_clusters: false,
    ordering: Ordering::DependsOn,
    pruning: Pruning::ByInventory,
    delivery: Delivery::KptLive,
    reminders: |_| Vec::new(),
    own_rules: &[RuleId::StandInCrd, RuleId::KustomizationMarker],
    splits_by_default: true,
    normalizes_by_default: false,
};
