//! kubectl sends all that is in a stage with `-R -f`. An unsplit package it takes with `-k` if there
//! is a root kustomization, and else whole.

use super::{Applier, Candidate, Delivery, Ordering, Pruning};
use crate::config::Stages;

pub static KUBECTL: Applier = Applier {
    title: "kubectl apply -R",
    is_evident: |_| false,
    sends,
    extensions: &["json", "yaml", "yml"],
    how_to_hide: "move the file out of the folders that kubectl applies",
    needs_bare_stages: true,
    selects_clusters: false,
    ordering: Ordering::Commands,
    pruning: Pruning::Never,
    delivery: Delivery::ServerSideApply,
    reminders: |_| Vec::new(),
    own_rules: &[],
    splits_by_default: true,
    normalizes_by_default: false,
};

fn sends(object: &Candidate<'_>) -> bool {
    Stages::Two.of_path(object.file).0.is_some()
        || (!object.is_split && (!object.listing.is_kept_by_user || object.is_built()))
}
