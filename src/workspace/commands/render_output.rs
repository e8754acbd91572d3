//! Keeps a copy of a package, or a stream of its objects, from losing what its kustomizations add.

use std::path::Path;

use anyhow::bail;
use path_clean::PathClean;

use crate::applier::KUBECTL;
use crate::deploy::Refusal;
use crate::graph::Graph;
use crate::krm::kustomization;
use crate::workspace::building::Sender;
use crate::workspace::{Listener, Loaded};

/// A kustomization inside the package is copied as it is, so its way out must still lead to its base.
pub fn refuse_lost_bases(graph: &Graph<'_>, source: &Path, output: &Path) -> anyhow::Result<()> {
    let built =
        graph.kustomizations.iter().filter(|found| !graph.listing.leaves_out(&found.folder));
    for found in built.filter(|_| !Sender::Applier.is_kpt(graph)) {
        let inputs = kustomization::named_inputs(&graph.package[found.object]);
        let outside = found.entries.iter().chain(&inputs).filter(|entry| entry.target.is_none());
        for entry in outside.filter(|entry| !kustomization::is_remote(entry.text)) {
            let [old, new] =
                [source, output].map(|root| root.join(found.folder.as_str()).join(entry.text));
            let is_kept = same_file::is_same_file(&old, std::path::absolute(new)?.clean());
            if old.exists() && !is_kept.unwrap_or(false) {
                let folder = graph.package.input.label(&found.folder);
                bail!(
                    "the kustomization in {folder} reads {}, which its copy would not find; render that folder by itself",
                    entry.text
                );
            }
        }
    }
    Ok(())
}

/// A stream holds no kustomization, so none may have more to do than list what it holds.
pub fn refuse_unbuilt(
    loaded: &Loaded<'_>,
    graph: &Graph<'_>,
    listener: &mut dyn Listener,
) -> anyhow::Result<()> {
    let Some(Refusal::NeedsBuilding { folder, cause }) =
        loaded.plan(Some(&KUBECTL), |plan| plan.refusal())
    else {
        return Ok(());
    };
    let folder = loaded.package.input.label(&folder);
    if !Sender::Applier.is_kpt(graph) {
        bail!(
            "the kustomization in {folder} needs building ({cause}), which a stream of the files would leave undone: render an overlay's folder by itself"
        );
    }
    listener.remark(&format!(
        "warning: the kustomization in {folder} is not built ({cause}), since kpt applies this package and reads none; give --applier if another tool does"
    ));
    Ok(())
}
