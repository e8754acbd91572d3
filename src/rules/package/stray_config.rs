//! Files that are not meant for the cluster, lying where the applier will pick them up.

use crate::applier::Pruning;
use crate::finding::Findings;
use crate::graph::{Role, Samples, is_split};
use crate::krm::{RelPath, Visibility};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let applier = cx.config.applier();
    unlisted_samples(cx, out);
    // `lint` plans no split, but of a package that is split already kubectl is given only the stages.
    let takes_only_stages = applier.needs_bare_stages && is_split(cx.package, &RelPath::default());
    for (ix, object) in cx.package.objects().filter(|(_, object)| !object.kind().is_empty()) {
        let what = match cx.graph.role(ix) {
            _ if cx.package.source_of(ix).visibility == Visibility::Excluded => continue,
            _ if takes_only_stages
                && !cx.layout.is_split
                && cx.graph.stages.holding(object).is_none() =>
            {
                continue;
            }
            Role::Fixture => "test fixture",
            Role::Suite => "gator file",
            Role::FunctionConfig => "function configuration",
            Role::Inventory if applier.pruning != Pruning::ByInventory => "inventory",
            Role::LocalConfig => "local-config object",
            _ => continue,
        };
        if cx.layout.is_sent_by(applier, &cx.graph, ix) {
            out.warning(
                ix,
                format!("{} would apply this {what}", applier.title),
                applier.how_to_hide,
            );
        }
    }
}

/// kpt reads no kustomization, so leaving a sample out of one does not keep it from being enforced.
fn unlisted_samples(cx: &Context<'_>, out: &mut Findings) {
    if !cx.graph.listing.is_kept_by_user || cx.graph.inventories().next().is_none() {
        return;
    }
    let samples = Samples::of(&cx.graph);
    for (ix, object) in cx.graph.deployed().filter(|(ix, _)| cx.graph.is_unlisted(*ix)) {
        if samples.may_hold(object) {
            let message = "no kustomization lists this sample, but kpt reads none and applies it";
            out.warning(
                ix,
                message,
                "list its file in .krmignore, or in a kustomization if it is meant",
            );
        }
    }
}
