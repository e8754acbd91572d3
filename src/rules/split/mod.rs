//! Moves each deployed object into `pre/` or `post/`, and keeps the rest of the package working.

mod kustomize;
mod pipelines;
mod suites;

use serde_json::json;

use super::Context;
use crate::config::Stage;
use crate::finding::{Findings, Place, counted};
use crate::graph::marks;
use crate::krm::{Change, RelPath, kptfile};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if !cx.layout.is_split {
        return;
    }
    let has_kptfile =
        |folder: &RelPath| !cx.package.objects_in(&folder.child(kptfile::FILE_NAME)).is_empty();
    let moves = &cx.layout.moves;
    if cx.package.render_root.is_some() && !has_kptfile(&RelPath::default()) {
        let message =
            "cannot split: a selector hides part of the package, so files could be overwritten";
        out.error(
            Place::Package,
            message,
            "remove selectors and exclude from gatefold's step, or set split to false",
        );
        return;
    }
    let mut changes: Vec<_> =
        moves.iter().map(|(&ix, file)| Change::Move(ix, file.clone())).collect();
    for stage in Stage::BOTH.into_iter().filter(|stage| !has_kptfile(&stage.folder())) {
        let kptfile = json!({"apiVersion": "kpt.dev/v1", "kind": "Kptfile", "metadata": marks::local_metadata(stage.into())});
        changes.push(Change::create(stage.folder().child(kptfile::FILE_NAME), kptfile));
    }
    changes.extend(pipelines::follow(cx, out));
    changes.extend(suites::follow(cx, out));
    changes.extend(kustomize::follow(cx, out));
    if changes.is_empty() {
        return;
    }
    let part = |stage| {
        let count = moves.keys().filter(|&&ix| cx.graph.stage(ix) == stage).count();
        (count > 0).then(|| format!("{} to {stage}/", counted(count, "object")))
    };
    let parts: Vec<_> = Stage::BOTH.into_iter().filter_map(part).collect();
    match moves.keys().next() {
        Some(&first) => out.fix(first, format!("move {}", parts.join(" and ")), changes),
        None => out.fix(
            Place::Package,
            "update the Kptfiles and kustomizations of pre/ and post/",
            changes,
        ),
    }
}
