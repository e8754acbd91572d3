//! What looks like part of the package, but that gatefold or the applier passes over.

use crate::finding::{Findings, Place};
use crate::gatekeeper::{self, Class};
use crate::graph::Role;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for link in &cx.package.input.links {
        let help = "replace the link with the files themselves, or list it in .krmignore";
        out.warning(Place::File(link.clone()), "this symbolic link is not followed", help);
    }
    for (ix, object) in cx.graph.with_role(Role::Unlisted) {
        if Class::of(object).is_gatekeepers() {
            let help =
                "list its file in a kustomization.yaml, or in .krmignore if it is only a sample";
            out.warning(ix, "no kustomization lists this policy, so it will not be deployed", help);
        }
    }
    for (ix, object) in cx.graph.with_role(Role::Incomplete) {
        if Class::of(object).is_gatekeepers()
            || object.node.dig(&["metadata", "generateName"]).is_some()
        {
            out.warning(
                ix,
                "this object has no name or no kind, so it is passed over",
                "give it both",
            );
        }
    }
    // Without a kustomization Flux took every file, whatever it was for.
    if cx.layout.flux_file.is_some() && cx.graph.kustomizations.root().is_none() {
        for (ix, object) in cx
            .package
            .objects()
            .filter(|(_, object)| object.is_complete() && !object.is_local_config())
        {
            let what = match cx.graph.role(ix) {
                Role::Ignored if !gatekeeper::is_for_gator(object) => "which .krmignore hides",
                Role::Fixture => "which a gator suite uses as a fixture",
                Role::FunctionConfig => "which configures a function",
                _ => continue,
            };
            let help = "if it belongs in the cluster, put a copy of it in the package";
            out.warning(ix, format!("Flux will no longer apply this object, {what}"), help);
        }
    }
}
