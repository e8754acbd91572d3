//! Moves each deployed object into its stage, and keeps the rest of the package working.

use serde_json::{Value, json};

use super::upstream::{self, SplitState};
use super::{Record, Site, kustomize, pipelines, suites};
use crate::config::Stage;
use crate::config::marks;
use crate::finding::{Findings, Place, counted, listing};
use crate::graph::{self, Role};
use crate::krm::{Change, Object, ObjectIx, RelPath, kptfile};

pub fn plan_split(cx: &Site<'_, '_>, out: &mut Findings) {
    if !cx.layout.is_split {
        return;
    }
    let moves = &cx.layout.moves;
    if cx.package.is_a_selection() {
        let message =
            "cannot split: a selector hides part of the package, so files could be overwritten";
        out.error(
            Place::Package,
            message,
            "remove selectors and exclude from gatefold's step, or set split to false",
        );
        return;
    }
    if let Some(own) = users_own_governed(cx) {
        let message = "cannot split: Flux needs the folder governed/ for a stage, and this file would apply to all of it";
        out.error(own, message, "give your folder another name");
        return;
    }
    let mut changes: Vec<_> =
        moves.iter().map(|(&ix, file)| Change::Move(ix, file.clone())).collect();
    let record = extended_record(cx);
    changes.extend(
        Record::holder(cx.package)
            .zip(record.as_ref())
            .map(|(holder, record)| Change::Edit(holder, record.edit())),
    );
    for stage in
        Stage::BOTH.into_iter().filter(|stage| cx.package.kptfile_in(&stage.folder()).is_none())
    {
        let is_inside =
            |(_, object): &(_, &Object<'_>)| cx.graph.stages.holding(object) == Some(stage);
        if let Some((hidden, _)) = cx.graph.with_role(Role::Ignored).find(is_inside) {
            let message = format!(
                "cannot split: once {stage}/ is a package, the root's .krmignore no longer hides this object"
            );
            out.error(hidden, message, format!("move the file out of {stage}/, or mark it as local configuration and stop ignoring it"));
        }
        let mut kptfile = stage_kptfile(stage);
        if let Some(text) = record.as_ref().and_then(Record::text).filter(|_| stage == Stage::Pre) {
            kptfile["metadata"]["annotations"][marks::SPLIT] = text.into();
        }
        changes.push(Change::create(stage.folder().child(kptfile::FILE_NAME), kptfile));
    }
    let (pipelines, moved_configs) = pipelines::follow(cx, out);
    changes.extend(pipelines);
    changes.extend(suites::follow(cx, out));
    changes.extend(kustomize::follow(cx, &moved_configs, out));
    if changes.is_empty() {
        return;
    }
    let part = |stage| {
        let count = moves.keys().filter(|&&ix| cx.graph.stage(ix) == stage).count();
        (count > 0).then(|| format!("{} to {stage}/", counted(count, "object")))
    };
    let parts: Vec<_> = cx.graph.stages.iter().filter_map(part).collect();
    match moves.keys().next() {
        Some(&first) => out.fix(first, format!("move {}", listing(parts, "and")), changes),
        None => {
            out.fix(Place::Package, "update the Kptfiles and kustomizations of the stages", changes)
        }
    }
}

/// The kustomization or the Kptfile of a folder that is only now to become a stage.
fn users_own_governed(cx: &Site<'_, '_>) -> Option<ObjectIx> {
    let folder = Stage::Governed.folder();
    let kustomization = cx.graph.kustomizations.get(&folder).map(|found| found.object);
    let own = kustomization.or_else(|| cx.package.kptfile_in(&folder));
    own.filter(|_| cx.graph.stages != cx.graph.stages_as_read)
}

pub(super) fn stage_kptfile(stage: Stage) -> Value {
    json!({"apiVersion": "kpt.dev/v1", "kind": "Kptfile", "metadata": marks::local_metadata(stage.into())})
}

/// `None` if these moves add nothing to the record. The source of an output needs none.
fn extended_record(cx: &Site<'_, '_>) -> Option<Record> {
    let graph = cx.graph;
    if cx.layout.moves.is_empty() || cx.package.input.is_output {
        return None;
    }
    let old = Record::read(cx.package)?;
    let mut record = old.clone();
    let splitting = upstream::followed(graph, cx.layout)
        .into_iter()
        .filter(|found| found.state == SplitState::Splitting);
    record.commits.extend(splitting.map(|found| (found.folder, found.commit.to_owned())));
    let is_first = !graph::is_split(cx.package, &RelPath::default());
    let arriving = graph.deployed().filter(|(ix, object)| {
        is_first || (cx.layout.moves.contains_key(ix) && cx.graph.stages.holding(object).is_none())
    });
    let linked = arriving.filter(|(ix, _)| graph.declared_link(*ix).is_some());
    record.own_edges.extend(linked.map(|(ix, _)| graph.id(ix).to_string()));
    (record != old).then_some(record)
}
