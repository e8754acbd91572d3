//! Where Flux may have applied each object so far, going by the files that are about to be replaced.

use foldhash::{HashMap, HashSet};

use super::apart::{is_split, stages_in};
use crate::config::{Stage, Stages};
use crate::gatekeeper;
use crate::krm::kustomization::Kustomizations;
use crate::krm::{Input, Object, ObjectIx, Package, RelPath, flux};

#[derive(Clone, Copy)]
pub struct Applied {
    pub stage: Stage,
    /// Whether Flux was told not to prune it.
    pub is_protected: bool,
    /// Whether it can be told that, of the object and of all that would leave with it.
    pub can_be_protected: bool,
}

/// One entry for each object of the package.
pub fn in_output(package: &Package<'_>, earlier: &Input) -> Vec<Option<Applied>> {
    // It has been read before, so this cannot fail.
    let Ok(earlier) = Package::read(earlier) else { return in_place(package) };
    let ids = earlier.objects().map(|(_, object)| gatekeeper::identity(object));
    let by_id: HashMap<_, _> =
        ids.zip(in_place(&earlier)).filter_map(|(id, applied)| Some((id, applied?))).collect();
    package.objects().map(|(_, object)| by_id.get(&gatekeeper::identity(object)).copied()).collect()
}

/// Where an output with only two `stages` would have them. Only the user knows if it `is_protected`.
pub fn in_unseen_output(
    package: &Package<'_>,
    stages: &[Stage],
    is_protected: bool,
) -> Vec<Option<Applied>> {
    let kustomizations = Kustomizations::read(package);
    let transformed = kustomizations.reach(transforming(&kustomizations));
    let applied = |(ix, object): (ObjectIx, &Object<'_>)| {
        let can_be_protected = can_be_protected(object, &transformed);
        let is_protected = is_protected && (can_be_protected || flux::is_never_pruned(object));
        Some(Applied { stage: stages[ix.index()], is_protected, can_be_protected })
    };
    package.objects().map(applied).collect()
}

pub fn in_place(package: &Package<'_>) -> Vec<Option<Applied>> {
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
            can_be_protected: can_be_protected(object, &transformed),
        })
    };
    package.objects().map(|(_, object)| applied(object)).collect()
}

/// An edit would break the checksum of a file that SOPS has encrypted.
fn can_be_protected(object: &Object<'_>, transformed: &HashSet<RelPath>) -> bool {
    !object.file.as_ref().is_some_and(|file| transformed.contains(file))
        && !flux::is_only_created(object)
        && object.node.get("sops").is_none()
}

fn transforming(kustomizations: &Kustomizations<'_>) -> impl Iterator<Item = RelPath> {
    let transforming = kustomizations.iter().filter(|found| found.transform.is_some());
    transforming.map(|found| found.folder.clone())
}

/// The files that a kustomization in `pre/` or `post/` does more with than list. They cannot leave it.
pub fn transformed_in_a_stage(kustomizations: &Kustomizations<'_>) -> HashSet<RelPath> {
    let folders = transforming(kustomizations);
    kustomizations.reach(folders.filter(|folder| Stages::Two.of_path(folder).0.is_some()))
}
