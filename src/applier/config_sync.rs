//! Config Sync builds a root kustomization or else walks the folder, and applies as kpt does.

use super::{Applier, Delivery, Ordering, Pruning};
use crate::finding::RuleId;
use crate::krm::config_sync;

pub static CONFIG_SYNC: Applier = Applier {
    title: "Config Sync",
    is_evident: |package| package.objects.iter().any(|object| config_sync::has_a_selector(object)),
    sends: |object| !object.is_local_config && !object.listing.leaves_out(object.file),
    extensions: &["json", "yaml", "yml"],
    how_to_hide: "annotate it with config.kubernetes.io/local-config: \"true\"",
    needs_bare_stages: false,
    selects_clusters: true,
    ordering: Ordering::DependsOn,
    pruning: Pruning::ByInventory,
    delivery: Delivery::Controller(&super::controller::ConfigSync),
    reminders: |_| Vec::new(),
    own_rules: &[RuleId::ConfigSyncEdge],
    splits_by_default: false,
    normalizes_by_default: false,
};
