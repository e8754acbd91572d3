//! Argo CD ignores depends-on, so the graph becomes sync waves.

use foldhash::HashSet;

use crate::finding::{Findings, RuleId};
use crate::gatekeeper::{self, Class};
use crate::krm::argocd::{self, SYNC_OPTIONS, SYNC_WAVE};
use crate::krm::{ObjectIx, annotations};
use crate::rules::Context;
use crate::yaml::Edit;

const SKIP_DRY_RUN: &str = "SkipDryRunOnMissingResource=true";

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let waves = waves(cx);
    for (ix, object) in cx.graph.deployed() {
        let (field, wave) = (annotations::path(SYNC_WAVE), waves[ix.index()]);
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
}

fn skip_dry_run(cx: &Context<'_>, ix: ObjectIx, out: &mut Findings) {
    let (object, field) = (&cx.package[ix], annotations::path(SYNC_OPTIONS));
    if object.annotation_node(SYNC_OPTIONS).is_some_and(|options| options.text().is_none()) {
        out.error((ix, field), "the sync options must be one string", "separate them with commas");
        return;
    }
    let mut options: Vec<_> =
        object.annotation(SYNC_OPTIONS).unwrap_or_default().split(',').map(str::trim).collect();
    if !options.contains(&SKIP_DRY_RUN) {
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

/// Each object's own wave, raised only as far as its needs demand.
fn waves(cx: &Context<'_>) -> Vec<i64> {
    let graph = &cx.graph;
    let is_install = |ix: &ObjectIx| {
        let object = &cx.package[*ix];
        gatekeeper::has_install_label(object)
            && !graph.class(*ix).is_some_and(Class::is_gatekeepers)
            && argocd::hook_annotation(object).is_none()
    };
    let order = graph.in_order();
    let install: Vec<_> = order.iter().copied().filter(is_install).collect();
    // What the install itself needs cannot also come after it.
    let mut early: HashSet<_> = install.iter().copied().collect();
    for ix in order.iter().rev() {
        if early.contains(ix) {
            early.extend(graph.all_needs(*ix));
        }
    }
    let mut waves: Vec<_> =
        cx.package.objects().map(|(_, object)| argocd::wave(object).unwrap_or(0)).collect();
    let (first, second): (Vec<_>, Vec<_>) = order.into_iter().partition(|ix| early.contains(ix));
    let raise = |waves: &mut [i64], ix: ObjectIx, floor: Option<i64>| {
        let after = graph
            .needs(ix)
            .iter()
            .map(|need| waves[need.index()])
            .chain(floor)
            .map(|wave| wave + 1);
        // Within a wave, Argo CD puts Namespaces and CRDs first. A hook's waves are its phase's own.
        let beside =
            graph.implicit_needs(ix).filter(|_| argocd::hook_annotation(&cx.package[ix]).is_none());
        let lowest = after.chain(beside.map(|need| waves[need.index()])).max();
        if let Some(lowest) = lowest.filter(|_| !graph.ignores(ix, RuleId::ArgocdOrder)) {
            waves[ix.index()] = waves[ix.index()].max(lowest);
        }
    };
    first.into_iter().for_each(|ix| raise(&mut waves, ix, None));
    let installed = install.iter().map(|ix| waves[ix.index()]).max();
    for ix in second {
        raise(&mut waves, ix, installed.filter(|_| graph.class(ix) == Some(Class::Template)));
    }
    waves
}
