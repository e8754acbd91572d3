//! An object that moves from one Flux Kustomization to another can be pruned by the first.

use crate::config::Stage;
use crate::finding::{Findings, Place};
use crate::graph::Role;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let Some(file) = &cx.layout.flux_file else { return };
    if cx.graph.with_role(Role::Flux).next().is_none() {
        let message =
            "if Flux already applies this package, this split can make it delete live policy";
        let help = "first commit `prune: false` on the Kustomization that applies it now, and let that sync; \
                    then commit the split; turn pruning back on once both stages are ready";
        out.warning(Place::File(file.clone()), message, help);
        return;
    }
    for &ix in cx.layout.moves.keys() {
        if let Some(old) = Stage::holding(&cx.package[ix]) {
            let message =
                format!("this object leaves {old}, whose Flux Kustomization may prune it");
            out.warning(
                ix,
                message,
                format!("commit `prune: false` for {old} first, and let that sync"),
            );
        }
    }
}
