//! Which files an applier that goes by kustomizations would find.

use foldhash::{HashMap, HashSet};

use crate::config::marks::Generated;
use crate::config::{Stage, Stages};
use crate::krm::kustomization::{Kustomization, Kustomizations};
use crate::krm::{Package, RelPath};

pub struct Listing {
    /// What the root and the stages list.
    reached: HashSet<RelPath>,
    /// Whether the user keeps a root kustomization, so that only listed files count.
    pub is_kept_by_user: bool,
    /// Whether any object lies below the root's own folder.
    pub has_folders: bool,
    /// What each of the user's kustomizations lists, where there is no such root.
    by_folder: HashMap<RelPath, HashSet<RelPath>>,
}

impl Listing {
    pub fn new(package: &Package<'_>, kustomizations: &Kustomizations<'_>, stages: Stages) -> Self {
        let is_users = |found: &&Kustomization<'_>| Generated::of(&package[found.object]).is_none();
        let is_kept_by_user = kustomizations.root().as_ref().is_some_and(is_users);
        let tops = stages.iter().map(Stage::folder).chain([RelPath::default()]);
        let users = kustomizations.iter().filter(is_users).filter(|_| !is_kept_by_user);
        let by_folder =
            users.map(|found| (found.folder.clone(), kustomizations.reach([found.folder.clone()])));
        Self {
            reached: kustomizations.reach(tops),
            is_kept_by_user,
            has_folders: package.objects().any(|(_, object)| {
                object.file.as_ref().is_some_and(|file| file.ancestors().next().is_some())
            }),
            by_folder: by_folder.collect(),
        }
    }

    pub fn reaches(&self, path: &RelPath) -> bool {
        self.reached.contains(path)
    }

    /// Whether the user keeps a root kustomization that does not list `file`.
    pub fn leaves_out(&self, file: &RelPath) -> bool {
        self.is_kept_by_user && !self.reaches(file)
    }

    /// The folders that Flux builds as a unit when nothing at the root lists them.
    pub fn outermost_folders(&self) -> impl Iterator<Item = RelPath> {
        let is_outermost = |folder: &&RelPath| {
            !folder.ancestors().any(|above| self.by_folder.contains_key(&above))
        };
        self.by_folder.keys().filter(is_outermost).filter(|folder| !self.reaches(folder)).cloned()
    }

    /// How Flux takes in `file` when nothing at the root lists it: by itself, or as part of the
    /// outermost folder that has a kustomization. `None` if that kustomization leaves it out.
    pub fn flux_entry(&self, file: &RelPath) -> Option<RelPath> {
        match file.ancestors().rev().find_map(|folder| Some((self.by_folder.get(&folder)?, folder)))
        {
            Some((listed, folder)) => listed.contains(file).then_some(folder),
            None => Some(file.clone()),
        }
    }
}
