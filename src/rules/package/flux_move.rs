//! Flux prunes an object that leaves a Kustomization before a later one can take it over. So the
//! object is protected in one commit, and moves in the next. `graph/placement.rs` decides when.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::config::marks::{self, MOVE, MOVING_TO, Move};
use crate::config::{Key, Stage, Stages};
use crate::finding::{Findings, Place, counted, listing};
use crate::graph::Role;
use crate::krm::flux::{self, DISABLED, PRUNE};
use crate::krm::{Change, RelPath, Replaced, annotations};
use crate::rules::Context;
use crate::yaml::Edit;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let Some(file) = &cx.layout.flux_file else { return };
    if cx.graph.with_role(Role::Flux).next().is_none() {
        let message =
            "if Flux already applies this package, this split can make it delete live policy";
        let help = "first commit `prune: false` on the Kustomization that applies it now, and let that sync; \
                    then commit the split; turn pruning back on once every stage is ready";
        let onto = "; if an earlier output is live, render onto that instead, or Flux prunes what is now in governed/";
        let is_anew = matches!(cx.package.input.replaces, Replaced::Nothing)
            && cx.graph.stages == Stages::Three;
        out.warning(
            Place::File(file.clone()),
            message,
            [help, if is_anew { onto } else { "" }].concat(),
        );
    }
    for &(ix, old) in cx.graph.exposed() {
        let message = format!("this object leaves {old}, whose Flux Kustomization may prune it");
        let help =
            format!("if it is live, first commit `prune: false` for {old}, and let that sync");
        out.warning(ix, message, help);
    }
    protect(cx, file, out);
    release(cx, file, out);
}

fn protect(cx: &Context<'_>, file: &RelPath, out: &mut Findings) {
    let (waiting, mut changes) = (cx.graph.waiting(), Vec::new());
    let Some(&(first, _)) = waiting.first() else { return };
    for &(ix, stage) in waiting.iter().filter(|(ix, _)| !flux::is_never_pruned(&cx.package[*ix])) {
        let pairs = [(PRUNE, DISABLED), (MOVING_TO, stage.into())];
        changes.extend(
            pairs.map(|(key, value)| Change::Edit(ix, Edit::set(annotations::path(key), value))),
        );
    }
    let post = cx.graph.flux_kustomization(Stage::Post);
    if let Some((ix, _)) = post.filter(|(_, post)| Move::of(post) != Some(Move::Waiting)) {
        changes
            .push(Change::Edit(ix, Edit::set(annotations::path(MOVE), Move::Waiting.to_string())));
    }
    let objects = counted(waiting.len(), "object");
    if !changes.is_empty() {
        let message = format!("keep Flux from pruning {objects} that will move to a later stage");
        out.fix(Place::File(file.clone()), message, changes);
    }
    let stages: BTreeSet<_> = waiting.iter().map(|(_, stage)| *stage).collect();
    let message = format!(
        "{objects} cannot move to {} yet, since Flux would prune what it has applied in an earlier stage",
        listing(stages.iter().map(|stage| format!("{stage}/")), "and")
    );
    let (waiting, synced) = (Move::Waiting, Move::Synced);
    let anew = match post {
        None => format!(
            ". If each render starts from an empty folder, set `{}: {synced}` instead. If nothing is live yet, take that step now",
            Key::FluxMove
        ),
        Some(_) => String::new(),
    };
    let help = format!(
        "commit the rendered package, and wait until its Kustomizations are ready at that commit in every cluster; \
         then change `{MOVE}: {waiting}` to `{synced}` in {file}, render again and commit. Until then, Flux does not \
         prune one of these that you delete{anew}"
    );
    out.warning(first, message, help);
}

/// The live object keeps its protection until the later Kustomization applies it, so the file can
/// lose it in the commit that moves it.
fn release(cx: &Context<'_>, file: &RelPath, out: &mut Findings) {
    let waiting: HashSet<_> = cx.graph.waiting().iter().map(|(ix, _)| *ix).collect();
    let arrived = cx
        .graph
        .deployed()
        .filter(|(ix, _)| !waiting.contains(ix) && cx.graph.rendered_apart(*ix).is_none());
    let mut changes: Vec<_> = arrived
        .flat_map(|(ix, object)| marks::end_of_move(object).map(move |edit| Change::Edit(ix, edit)))
        .collect();
    let post = cx.graph.flux_kustomization(Stage::Post).filter(|_| waiting.is_empty());
    if let Some((ix, _)) = post.filter(|(_, post)| post.annotation_node(MOVE).is_some()) {
        changes.push(Change::Edit(ix, Edit::remove(annotations::path(MOVE))));
    }
    if !changes.is_empty() {
        out.fix(Place::File(file.clone()), "end the move, and let Flux prune as before", changes);
    }
}
