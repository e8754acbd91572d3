//! `kpt pkg update`, and what it leaves undone without saying so.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Member, Target};
use crate::cluster::program::{self, Task};
use crate::krm::{Object, ObjectIx, Package, RelPath, kptfile};

/// With which kpt knows an object again after a setter has renamed it.
const UPSTREAM_IDENTIFIER: &str = "internal.kpt.dev/upstream-identifier";

/// kpt takes only a folder below its working directory.
pub fn update(
    package: &Path,
    reference: Option<&str>,
    strategy: Option<&str>,
) -> anyhow::Result<()> {
    let mut command = Command::new("kpt");
    command.current_dir(package).args(["pkg", "update"]);
    command.args(strategy.map(|strategy| format!("--strategy={strategy}")));
    command.arg(reference.map_or_else(|| ".".to_owned(), |reference| format!(".@{reference}")));
    let task = Task { purpose: "fetch the upstream package", fetches: true };
    Ok(program::output(&mut command, &task).map(drop)?)
}

fn identifier(object: &Object<'_>) -> Option<String> {
    object
        .annotation(UPSTREAM_IDENTIFIER)
        .filter(|_| object.group_kind != kptfile::KIND)
        .map(str::to_owned)
}

/// The objects that the upstream of `kptfile` had at `commit`.
fn objects_at(kptfile: &str, commit: &str) -> anyhow::Result<BTreeSet<String>> {
    let folder = tempfile::tempdir()?;
    let package = folder.path().join("upstream");
    fs::create_dir(&package)?;
    fs::write(package.join(kptfile::FILE_NAME), kptfile)?;
    update(&package, Some(commit), Some("force-delete-replace"))?;
    let target = Target::read_folder(&package, Member::default(), None)?;
    Ok(Package::read(&target.input)?
        .objects()
        .filter_map(|(_, object)| identifier(object))
        .collect())
}

/// The objects of the updated package in `folder` that its upstream has dropped since `old_commit`.
/// kpt keeps those that differ from the upstream's, even by a setter's value.
pub fn kept(
    package: &Package<'_>,
    folder: &RelPath,
    old_commit: &str,
) -> anyhow::Result<Vec<ObjectIx>> {
    let Some(ix) = package.kptfile_in(folder) else { return Ok(Vec::new()) };
    let Some(commit) = kptfile::locked_commit(&package[ix]).filter(|commit| *commit != old_commit)
    else {
        return Ok(Vec::new());
    };
    let text = package.source_of(ix).tree.text();
    let dropped = &objects_at(text, old_commit)? - &objects_at(text, commit)?;
    let inside = package.objects().filter(|(_, object)| {
        object.file.as_ref().is_some_and(|file| file.below(folder.as_str()).is_some())
    });
    Ok(inside
        .filter(|(_, object)| identifier(object).is_some_and(|id| dropped.contains(&id)))
        .map(|(ix, _)| ix)
        .collect())
}
