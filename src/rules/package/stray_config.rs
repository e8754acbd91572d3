//! Files that are not meant for the cluster, lying where the applier will pick them up.

use crate::applier::Pruning;
use crate::finding::Findings;
use crate::graph::Role;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let applier = cx.config.applier();
    for (ix, _) in cx.package.objects().filter(|(_, object)| !object.kind().is_empty()) {
        let what = match cx.graph.role(ix) {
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
