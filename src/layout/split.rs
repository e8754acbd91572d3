//! Moves each deployed object into `pre/` or `post/`, and keeps the rest of the package working.

use serde_json::json;

use super::{Site, kustomize, pipelines, suites};
use crate::config::Stage;
use crate::config::marks;
use crate::finding::{Findings, Place, counted};
use crate::graph::Role;
use crate::krm::{Change, Object, kptfile};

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
    let mut changes: Vec<_> =
        moves.iter().map(|(&ix, file)| Change::Move(ix, file.clone())).collect();
    for stage in
        Stage::BOTH.into_iter().filter(|stage| cx.package.kptfile_in(&stage.folder()).is_none())
    {
        let is_inside = |(_, object): &(_, &Object<'_>)| Stage::holding(object) == Some(stage);
        if let Some((hidden, _)) = cx.graph.with_role(Role::Ignored).find(is_inside) {
            let message = format!(
                "cannot split: once {stage}/ is a package, the root's .krmignore no longer hides this object"
            );
            out.error(hidden, message, format!("move the file out of {stage}/, or mark it as local configuration and stop ignoring it"));
        }
        let kptfile = json!({"apiVersion": "kpt.dev/v1", "kind": "Kptfile", "metadata": marks::local_metadata(stage.into())});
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
