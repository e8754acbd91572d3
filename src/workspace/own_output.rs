//! Leaves out a folder that `render -o` wrote inside its own source.

use foldhash::HashSet;

use crate::config::Stages;
use crate::graph;
use crate::krm::kustomization::Kustomizations;
use crate::krm::{Input, InputError, Object, Package, RelPath, kptfile, kustomization};

/// `folders` hold an output manifest. One that repeats an object or a file of the package around it
/// is that package's output, as is one that an overlay around it does not list. Any other was rendered from elsewhere, and is part of the package.
pub fn leave_out(input: &mut Input, mut folders: Vec<RelPath>) -> Result<(), InputError> {
    if folders.is_empty() {
        return Ok(());
    }
    let package = Package::read(input)?;
    let is_content = |object: &&Object<'_>| {
        object.is_complete()
            && object.group_kind != kptfile::KIND
            && !kustomization::is_kustomization(object)
    };
    let objects: Vec<_> = package.objects().map(|(_, object)| object).filter(is_content).collect();
    let inside =
        |object: &Object<'_>, folder: &RelPath| object.file.as_ref()?.below(folder.as_str());
    let stages = graph::stages_in(&package);
    let (mut names, mut files) = (HashSet::default(), HashSet::default());
    for object in &objects {
        if folders.iter().all(|folder| inside(object, folder).is_none()) {
            names.insert((object.group_kind, object.namespace, object.name));
            files.extend(object.file.as_ref().map(|file| stages.of_path(file).1));
        }
    }
    let (kustomizations, root) = (Kustomizations::read(&package), RelPath::default());
    let is_built = kustomizations.is_overlay(&root)
        && !package.objects().any(|(_, object)| kptfile::holds_inventory(object));
    let listed = kustomizations.reach([root]);
    folders.retain(|folder| {
        (is_built && listed.iter().all(|path| path.below(folder.as_str()).is_none()))
            || objects.iter().any(|object| {
                inside(object, folder).is_some_and(|file| {
                    names.contains(&(object.group_kind, object.namespace, object.name))
                        || files.contains(&Stages::Three.of_path(&file).1)
                })
            })
    });
    let stays = |path: &RelPath| folders.iter().all(|folder| path.below(folder.as_str()).is_none());
    input.sources.retain(|source| source.path.as_ref().is_none_or(stays));
    input.other_files.retain(stays);
    input.links.retain(stays);
    input.outputs.extend(folders);
    Ok(())
}
