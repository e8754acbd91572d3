//! The stage of each object.
//!
//! Flux prunes what leaves a Kustomization before a later one can take it over. So an object that is
//! applied already waits where it is until it is protected, and the user has said that this has synced.

use super::applied::{self, Applied};
use super::{Graph, Placement, governed};
use crate::applier::Ordering;
use crate::config::marks::{self, Move};
use crate::config::{Inventory, Stage, Stages};
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::krm::{ObjectIx, Replaced, flux};

impl Placement {
    pub(super) fn new(graph: &Graph<'_>) -> Self {
        if !has_room_for_governed(graph) {
            return Self { stages: two_stages(graph, &[]), ..Self::default() };
        }
        let post = graph.flux_kustomization(Stage::Post);
        let said = post.map_or(graph.config.flux_move, |(_, post)| Move::of(post));
        let has_synced = said == Some(Move::Synced);
        let applied = match &graph.package.input.replaces {
            Replaced::Itself => applied::in_place(graph.package),
            Replaced::Nothing => vec![None; graph.package.len()],
            Replaced::Output(earlier) => applied::in_output(graph.package, earlier),
            Replaced::Unseen => {
                applied::in_unseen_output(graph.package, &two_stages(graph, &[]), has_synced)
            }
        };
        let applied: Vec<_> =
            graph.deployed().filter_map(|(ix, _)| Some((ix, applied[ix.index()]?))).collect();
        let (can_wait, others): (Vec<_>, Vec<_>) = (applied.iter().copied())
            .filter(|&(ix, it)| it.stage != Stage::Governed && is_workload(graph, ix))
            .partition(|&(ix, it)| it.can_be_protected && !graph.ignores(ix, RuleId::FluxMove));
        let place = |&(ix, it): &(ObjectIx, Applied)| (ix, it.stage);
        let mut kept: Vec<_> = others.iter().map(place).collect();
        kept.retain(|&(ix, _)| marks::stage(&graph.package[ix]).is_none());

        let own = three_stages(graph, &kept);
        let leaving = can_wait.iter().filter(|(ix, it)| it.stage < own[ix.index()]);
        let stages = if leaving.clone().all(|(_, it)| has_synced && it.is_protected) {
            own.clone()
        } else {
            kept.extend(leaving.map(place));
            three_stages(graph, &kept)
        };
        let waiting = graph.deployed().map(|(ix, _)| (ix, own[ix.index()]));
        let waiting = waiting.filter(|&(ix, own)| stages[ix.index()] < own).collect();
        let exposed = applied.iter().filter(|&&(ix, it)| {
            // An earlier Kustomization takes an object over in time, unless it never updates it.
            let is_left = it.stage < stages[ix.index()]
                || (it.stage > stages[ix.index()] && flux::is_only_created(&graph.package[ix]));
            is_left && !it.is_protected
        });
        Self { exposed: exposed.map(place).collect(), waiting, stages }
    }
}

fn has_room_for_governed(graph: &Graph<'_>) -> bool {
    let config = graph.config;
    let is_wanted = || graph.is_to_be_split() && !config.ignore.contains(&RuleId::Flux);
    config.applier().ordering == Ordering::FluxKustomizations
        && config.stage.is_none()
        // With an inventory for each stage, kpt would prune what leaves it.
        && config.inventory != Inventory::PerStage
        && graph.inventory_in(&Stage::Post.folder()).is_none()
        && (graph.stages_as_read == Stages::Three || is_wanted())
}

fn is_workload(graph: &Graph<'_>, ix: ObjectIx) -> bool {
    matches!(graph.class(ix), Some(Class::Namespace | Class::Other))
}

/// None of `kept` comes later than the stage beside it.
fn three_stages(graph: &Graph<'_>, kept: &[(ObjectIx, Stage)]) -> Vec<Stage> {
    let mut stages = two_stages(graph, kept);
    let pre = graph.deployed().map(|(ix, _)| ix).filter(|ix| stages[ix.index()] == Stage::Pre);
    for ix in governed::needed_in_pre(graph, pre.collect()) {
        stages[ix.index()] = Stage::Pre;
    }
    let others = graph.deployed().map(|(ix, _)| ix).filter(|&ix| !is_workload(graph, ix));
    let ahead = governed::ahead(graph, others.chain(kept.iter().map(|(ix, _)| *ix)));
    for (ix, _) in graph.deployed().filter(|(ix, _)| !ahead.contains(ix)) {
        stages[ix.index()] = Stage::Governed;
    }
    stages
}

fn two_stages(graph: &Graph<'_>, kept: &[(ObjectIx, Stage)]) -> Vec<Stage> {
    let starts_early = |ix| match marks::stage(&graph.package[ix]) {
        Some(stage) => stage == Stage::Pre,
        None => !matches!(graph.class(ix), Some(Class::Constraint | Class::Other)),
    };
    let mut stages = vec![Stage::Post; graph.package.len()];
    let mut pending: Vec<_> =
        graph.deployed().map(|(ix, _)| ix).filter(|&ix| starts_early(ix)).collect();
    pending.extend(kept.iter().filter(|(_, stage)| *stage == Stage::Pre).map(|(ix, _)| *ix));
    while let Some(ix) = pending.pop() {
        if std::mem::replace(&mut stages[ix.index()], Stage::Pre) == Stage::Post {
            // What cannot follow stays behind, for `stage-order` to report.
            let can_follow = |need: &ObjectIx| {
                marks::stage(&graph.package[*need]).is_none() && graph.template_of(*need).is_none()
            };
            pending.extend(graph.needs(ix).iter().copied().filter(can_follow));
        }
    }
    stages
}
