//! Argo CD ignores depends-on, so the graph becomes sync waves.

use crate::finding::{Findings, counted};
use crate::gatekeeper::Class;
use crate::graph::SyncWaves;
use crate::krm::argocd::{self, SKIP_DRY_RUN, SYNC_OPTIONS, SYNC_WAVE};
use crate::krm::{ObjectIx, annotations};
use crate::rules::Context;
use crate::yaml::Edit;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let waves = SyncWaves::new(&cx.graph);
    for (ix, object) in cx.graph.deployed() {
        let (field, wave) = (annotations::path(SYNC_WAVE), waves.of(ix));
        let is_string =
            object.annotation_node(SYNC_WAVE).is_none_or(|wave| wave.as_str().is_some());
        match argocd::wave(object).filter(|_| i32::try_from(wave).is_ok()) {
            None => drop(out.error(
                (ix, field),
                "this sync wave is not a usable integer",
                "write one in quotes, such as \"1\"",
            )),
            Some(old) if old == wave && is_string => {}
            Some(old) => {
                let message = if old == wave {
                    format!("put the sync wave {wave} in quotes")
                } else if wave < old {
                    format!(
                        "move from sync wave {old} to {wave}, so that policy is in force before the workloads"
                    )
                } else {
                    format!("move from sync wave {old} to {wave}, after all that this object needs")
                };
                out.edit(ix, field.clone(), message, [Edit::set(field, wave.to_string())]);
            }
        }
        if cx.graph.class(ix) == Some(Class::Constraint) {
            skip_dry_run(cx, ix, out);
        }
    }
    warn_of_replaced_waves(cx, &waves, out);
    if let Some((policy, governed)) = waves.late_policy(&cx.graph) {
        let message = format!(
            "this policy is in sync wave {}, so {} in wave {} does not wait for it",
            waves.of(policy),
            cx.graph.id(governed),
            waves.of(governed)
        );
        let help = "give the policy a lower wave, or remove the sync waves from it, its template and the install and render again";
        out.warning((policy, annotations::path(SYNC_WAVE)), message, help).related = Some(governed);
    }
}

/// A person may have written the very waves that gatefold would have.
fn warn_of_replaced_waves(cx: &Context<'_>, waves: &SyncWaves, out: &mut Findings) {
    let mut replaced = cx.graph.deployed().filter(|(ix, object)| {
        argocd::has_wave(object) && argocd::wave(object).is_some_and(|old| waves.of(*ix) < old)
    });
    if let Some((first, _)) = replaced.next() {
        let message = format!(
            "the sync wave of {} is replaced by an earlier one, ahead of the workloads",
            counted(1 + replaced.count(), "object")
        );
        let help =
            "if you chose that wave, keep it with the annotation gatefold/ignore: argocd-order";
        out.warning((first, annotations::path(SYNC_WAVE)), message, help);
    }
}

fn skip_dry_run(cx: &Context<'_>, ix: ObjectIx, out: &mut Findings) {
    let (object, field) = (&cx.package[ix], annotations::path(SYNC_OPTIONS));
    if object.annotation_node(SYNC_OPTIONS).is_some_and(|options| options.text().is_none()) {
        out.error((ix, field), "the sync options must be one string", "separate them with commas");
        return;
    }
    if !argocd::skips_dry_run(object) {
        let mut options: Vec<_> = argocd::sync_options(object).collect();
        options.retain(|option| {
            !option.is_empty() && !option.starts_with("SkipDryRunOnMissingResource=")
        });
        options.push(SKIP_DRY_RUN);
        out.edit(
            ix,
            field.clone(),
            format!("add the sync option {SKIP_DRY_RUN}"),
            [Edit::set(field, options.join(","))],
        );
    }
}
