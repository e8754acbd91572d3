//! The folders inside a package that are not its own to change.

use foldhash::HashSet;

use crate::config::marks::Generated;
use crate::config::{Stage, Stages};
use crate::krm::{Object, Package, RelPath, helm, kptfile, kustomization};

/// Whether `folder` holds a split package.
pub fn is_split(package: &Package<'_>, folder: &RelPath) -> bool {
    Stage::BOTH.iter().all(|stage| package.kptfile_in(&folder.join(&stage.folder())).is_some())
}

/// `governed/` has no Kptfile. It is a stage by its Flux Kustomization or, where that was deleted to
/// be written anew, by the list that gatefold made for it.
pub fn stages_in(package: &Package<'_>) -> Stages {
    let applies_it = |(_, object): (_, &Object<'_>)| {
        Generated::of(object) == Some(Generated::FluxGoverned)
            && !object.file.iter().flat_map(RelPath::ancestors).any(|it| is_split(package, &it))
    };
    let folder = Stage::Governed.folder();
    let lists_it = |(_, object): (_, &Object<'_>)| {
        object.name == folder.as_str()
            && object.file == Some(folder.child(kustomization::FILE_NAMES[0]))
            && object.is_local_config()
            && is_split(package, &RelPath::default())
    };
    if package.objects().any(|it| applies_it(it) || lists_it(it)) {
        Stages::Three
    } else {
        Stages::Two
    }
}

pub struct Folders(HashSet<RelPath>);

impl Folders {
    /// The nested packages that were rendered by themselves.
    pub fn rendered(package: &Package<'_>, stages: Stages) -> Self {
        let kptfiles = package.objects().filter(|(_, object)| object.group_kind == kptfile::KIND);
        let folders = kptfiles.filter_map(|(_, object)| Some(object.folder()?.parent()));
        let is_nested = |folder: &RelPath| !folder.is_root() && stages.of_path(folder).0.is_none();
        Self(folders.filter(|folder| is_nested(folder) && is_split(package, folder)).collect())
    }

    /// The charts among a function's items. Of a folder, they are not even read.
    pub fn charts(package: &Package<'_>) -> Self {
        let is_chart = |object: &&Object<'_>| {
            object.kind().is_empty()
                && package.resource_list.is_some()
                && object.file.as_ref().is_some_and(|file| file.file_name() == helm::CHART_FILE)
        };
        let charts = package.objects().map(|(_, object)| object).filter(is_chart);
        Self(charts.filter_map(Object::folder).filter(|chart| !is_split(package, chart)).collect())
    }

    /// The innermost of them that the object is in.
    pub fn holding(&self, object: &Object<'_>) -> Option<RelPath> {
        let file = object.file.as_ref().filter(|_| !self.0.is_empty())?;
        file.ancestors().chain([RelPath::default()]).find(|folder| self.0.contains(folder))
    }
}
