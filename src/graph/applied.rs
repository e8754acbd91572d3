//! Where Flux may have applied each object so far, going by the files that are about to be replaced.

use foldhash::{HashMap, HashSet};

use super::apart::{is_split, stages_in};
use crate::config::{Stage, Stages};
use crate::gatekeeper;
use crate::krm::kustomization::Kustomizations;
use crate::krm::{Object, Package, RelPath, flux};

#[derive(Clone, Copy)]
pub struct Applied {
    pub stage: Stage,
    /// Whether Flux was told not to prune it.
    pub is_protected: bool,
    /// Whether it can be told that, of the object and of all that would leave with it.
    pub can_be_protected: bool,
}

/// One entry for each object of the package.
pub fn of(package: &Package<'_>) -> Vec<Option<Applied>> {
    // It has been read before, so this cannot fail.
    let Some(Ok(earlier)) = package.input.replaces.as_deref().map(Package::read) else {
        return in_place(package);
    };
    let ids = earlier.objects().map(|(_, object)| gatekeeper::identity(object));
    let by_id: HashMap<_, _> =
        ids.zip(in_place(&earlier)).filter_map(|(id, applied)| Some((id, applied?))).collect();
    package.objects().map(|(_, object)| by_id.get(&gatekeeper::identity(object)).copied()).collect()
}

fn in_place(package: &Package<'_>) -> Vec<Option<Applied>> {
    if !is_split(package, &RelPath::default()) {
        return vec![None; package.len()];
    }
    let (stages, kustomizations) = (stages_in(package), Kustomizations::read(package));
    let listed = kustomizations.reach(stages.iter().map(Stage::folder));
    let transformed = transformed_in_a_stage(&kustomizations);
    let applied = |object: &Object<'_>| {
        let (file, stage) = (object.file.as_ref()?, stages.holding(object)?);
        let is_listed = listed.contains(file) || kustomizations.get(&stage.folder()).is_none();
        (is_listed && !object.is_local_config()).then(|| Applied {
            stage,
            is_protected: flux::is_never_pruned(object),
            // An edit would break the checksum of a file that SOPS has encrypted.
            can_be_protected: !transformed.contains(file)
                && !flux::is_only_created(object)
                && object.node.get("sops").is_none(),
        })
    };
    package.objects().map(|(_, object)| applied(object)).collect()
}

/// The files that a kustomization in `pre/` or `post/` does more with than list. They cannot leave it.
pub fn transformed_in_a_stage(kustomizations: &Kustomizations<'_>) -> HashSet<RelPath> {
    let transforming = kustomizations.iter().filter(|found| found.transform.is_some());
    let folders = transforming.map(|found| found.folder.clone());
    kustomizations.reach(folders.filter(|folder| Stages::Two.of_path(folder).0.is_some()))
}
