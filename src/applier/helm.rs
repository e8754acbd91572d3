//! Helm sends all that a chart gives, in one go, and so cannot wait for Gatekeeper.

use super::{Applier, Delivery, Ordering, Pruning};

pub static HELM: Applier = Applier {
    title: "Helm",
    is_evident: |_| false,
    sends: |_| true,
    extensions: &["json", "yaml", "yml"],
    how_to_hide: "list it in .helmignore",
    needs_bare_stages: false,
    selects_clusters: false,
    ordering: Ordering::Commands,
    pruning: Pruning::ByRelease,
    delivery: Delivery::HelmUpgrade,
    reminders: |_| Vec::new(),
    own_rules: &[],
    splits_by_default: false,
    normalizes_by_default: false,
};
