//! What looks like part of the package, but that gatefold or the applier passes over.

use std::collections::BTreeSet;

use crate::applier::Ordering;
use crate::config::{Stages, marks};
use crate::finding::{Findings, Place, RuleId};
use crate::gatekeeper::{self, Class};
use crate::graph::Role;
use crate::krm::{Form, RelPath, TypeFault};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for link in &cx.package.input.links {
        let help = "replace the link with the files themselves, or list it in .krmignore";
        out.warning(Place::File(link.clone()), "this symbolic link is not followed", help);
    }
    for chart in cx.package.input.charts.iter().filter(|chart| !chart.is_root()) {
        let help = "`gatefold lint` builds it; list it in .krmignore to silence this";
        out.warning(Place::File(chart.clone()), "this Helm chart is passed over", help);
    }
    bases_out_of_sight(cx, out);
    let mut stale = BTreeSet::new();
    for (ix, object) in cx.graph.deployed() {
        let Some((folder, file)) = cx.graph.rendered_apart(ix).zip(object.file.as_ref()) else {
            continue;
        };
        let stage = file.below(folder.as_str()).and_then(|inside| Stages::Three.of_path(&inside).0);
        let is_pinned = marks::ignored(object).any(|id| id.parse() == Ok(RuleId::Split));
        if stage.is_none() && !is_pinned && stale.insert(folder.clone()) {
            let message = format!(
                "this object is in neither stage of {folder}/, which is rendered by itself"
            );
            out.warning(
                ix,
                message,
                "render that folder; a [[package]] in gatefold.toml makes the root do so",
            );
        }
    }
    for (ix, object) in cx.graph.with_role(Role::Unlisted) {
        if Class::of(object).is_gatekeepers() {
            let help =
                "list its file in a kustomization.yaml, or in .krmignore if it is only a sample";
            out.warning(ix, "no kustomization lists this policy, so it will not be deployed", help);
        }
    }
    for (ix, object) in cx.graph.with_role(Role::Incomplete) {
        let is_meant = Class::of(object).is_gatekeepers()
            || object.node.dig(&["metadata", "generateName"]).is_some();
        if is_meant && TypeFault::of(object).is_none() {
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

/// The function builds nothing, so it cannot tell whether a controller can apply the whole overlay.
fn bases_out_of_sight(cx: &Context<'_>, out: &mut Findings) {
    let is_ordered_here =
        matches!(cx.config.applier().ordering, Ordering::SyncWaves | Ordering::FluxKustomizations);
    if cx.package.input.form != Form::Stream || !is_ordered_here {
        return;
    }
    for found in cx.graph.kustomizations.built_with(&RelPath::default()) {
        for entry in found.entries.iter().filter(|entry| entry.target.is_none()) {
            let message = format!(
                "{} lies outside the package, so its objects are not put in order",
                entry.text
            );
            let help = "`gatefold check` tells whether they need it, and `gatefold render -o` builds the overlay";
            out.warning((found.object, entry.field.clone()), message, help);
        }
    }
}
