//! kustomize builds nothing at all if one entry of a kustomization points at nothing.

use crate::config::marks::Generated;
use crate::finding::Findings;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (owner, entry) in cx.graph.kustomizations.dangling(cx.package) {
        // The split keeps its own lists in step with the files.
        if !cx.layout.is_split || Generated::of(&cx.package[owner.object]).is_none() {
            out.warning(
                (owner.object, entry.field.clone()),
                format!("kustomize cannot build this: {:?} is no file, and no folder with a kustomization", entry.text),
                "restore it, or remove the entry",
            );
        }
    }
}
