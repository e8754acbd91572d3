//! `kpt live apply` takes an unmarked kustomization for an object, and fails.

use crate::finding::Findings;
use crate::graph::Role;
use crate::krm::kustomization;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if cx.graph.inventories().next().is_none() {
        return;
    }
    for (ix, object) in cx.graph.with_role(Role::Kustomization) {
        let edits = kustomization::local_config_edits(object);
        if !edits.is_empty() {
            out.edit(
                ix,
                Path::default(),
                "mark this kustomization as local configuration, for kpt live apply",
                edits,
            );
        }
    }
}
