//! Flux builds the kustomization at its path. Without one it takes every file below that path, and
//! each folder that has a kustomization as a unit.

use super::{Applier, Candidate, Delivery, Ordering, Pruning};
use crate::config::marks::Generated;
use crate::finding::RuleId;

pub static FLUX: Applier = Applier {
    title: "Flux",
    is_evident: |package| {
        package.objects.iter().any(|object| Generated::of(object) == Some(Generated::FluxPre))
    },
    sends,
    extensions: &["yaml", "yml"],
    how_to_hide: "annotate it with config.kubernetes.io/local-config: \"true\"",
    needs_bare_stages: false,
    selects_clusters: false,
    ordering: Ordering::FluxKustomizations,
    pruning: Pruning::ByController,
    delivery: Delivery::Controller(&super::controller::Flux),
    reminders: |_| Vec::new(),
    own_rules: &[RuleId::Flux, RuleId::FluxMove, RuleId::FluxSubstitution],
    splits_by_default: true,
    normalizes_by_default: false,
};

fn sends(object: &Candidate<'_>) -> bool {
    // The split gives the root and each stage a kustomization.
    let takes_loose_files = !object.is_split && !object.listing.is_kept_by_user;
    object.is_built()
        || (takes_loose_files
            && !object.is_local_config
            && object.listing.flux_entry(object.file).is_some())
}
