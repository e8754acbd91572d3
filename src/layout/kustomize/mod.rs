//! Keeps kustomizations that only list resources building what they built.
//!
//! A nested kustomization is treated like a file with several objects: each stage gets a copy that
//! lists its share, and whoever listed the old folder lists the new ones.

mod flux;
mod whole;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::config::Stage;
use crate::config::marks::Generated;
use crate::finding::Findings;
use crate::graph::Role;
use crate::krm::kustomization::{Entry, Kustomization};
use crate::krm::{Change, Form, ObjectIx, RelPath};
use crate::layout::Site;
use crate::yaml::Path;

const MAX_NESTING: usize = 100;

pub fn follow(
    cx: &Site<'_, '_>,
    moved_configs: &BTreeMap<ObjectIx, RelPath>,
    out: &mut Findings,
) -> Vec<Change> {
    let listed = cx
        .graph
        .kustomizations
        .iter()
        .flat_map(|found| &found.entries)
        .filter_map(|entry| entry.target.as_ref())
        .collect();
    let unlisted = cx.graph.with_role(Role::Unlisted).filter(|_| !cx.graph.listing.is_kept_by_user);
    let shielding = unlisted
        .filter_map(|(_, object)| object.file.as_ref())
        .flat_map(RelPath::ancestors)
        .collect();
    let mut planner = Planner {
        cx,
        moved_configs,
        listed,
        shielding,
        out,
        successions: HashMap::default(),
        lists: BTreeMap::new(),
        removals: BTreeMap::new(),
        changes: Vec::new(),
    };
    for kustomization in cx.graph.kustomizations.iter().filter(|found| !found.folder.is_root()) {
        planner.succession(&kustomization.folder, 0);
    }
    planner.plan_root();
    planner.finish()
}

/// What becomes of a listed file or folder.
#[derive(Clone, Default)]
struct Succession {
    /// The paths in the stages that take over some of its objects.
    heirs: BTreeSet<RelPath>,
    is_gone: bool,
}

/// What one kustomization must list from now on.
#[derive(Default)]
struct List {
    paths: IndexSet<RelPath>,
    /// The folder of the kustomization to copy, if this one is new.
    model: Option<RelPath>,
}

struct Planner<'c, 'a> {
    cx: &'c Site<'c, 'a>,
    moved_configs: &'c BTreeMap<ObjectIx, RelPath>,
    /// Whatever any kustomization lists.
    listed: HashSet<&'c RelPath>,
    /// Where Flux takes every loose file, only these folders' kustomizations keep a file unlisted.
    shielding: HashSet<RelPath>,
    out: &'c mut Findings,
    successions: HashMap<RelPath, Succession>,
    lists: BTreeMap<RelPath, List>,
    removals: BTreeMap<ObjectIx, Vec<Path>>,
    changes: Vec<Change>,
}

impl<'c, 'a> Planner<'c, 'a> {
    fn kustomization(&self, folder: &RelPath) -> Option<&'c Kustomization<'a>> {
        self.cx.graph.kustomizations.get(folder)
    }

    fn destination(&self, object: ObjectIx) -> Option<&'c RelPath> {
        self.cx.layout.moves.get(&object).or(self.moved_configs.get(&object))
    }

    fn succession(&mut self, path: &RelPath, depth: usize) -> Succession {
        let Some(kustomization) = self.kustomization(path).filter(|_| !path.is_root()) else {
            let objects = self.cx.package.objects_in(path);
            let heirs = objects.iter().filter_map(|&ix| self.destination(ix)).cloned().collect();
            let leaves = |&ix: &ObjectIx| {
                self.destination(ix).is_some() || self.cx.graph.is_orphan_stand_in(ix)
            };
            return Succession {
                heirs,
                is_gone: !objects.is_empty() && objects.iter().all(leaves),
            };
        };
        if let Some(known) = self.successions.get(path) {
            return known.clone();
        }
        // Recorded first, so that a cycle ends here.
        self.successions.insert(path.clone(), Succession::default());
        if depth > MAX_NESTING {
            let message =
                format!("cannot split: kustomizations are nested more than {MAX_NESTING} deep");
            self.out.error(kustomization.object, message, "flatten them, or set split to false");
            return Succession::default();
        }
        let succession = self.divide(kustomization, depth);
        self.successions.insert(path.clone(), succession.clone());
        succession
    }

    /// Shares out what a kustomization lists among the stages.
    fn divide(&mut self, kustomization: &Kustomization<'a>, depth: usize) -> Succession {
        let folder = &kustomization.folder;
        let (mut heirs, mut is_emptied) = (BTreeSet::new(), true);
        for entry in &kustomization.entries {
            let succession = self.entry_succession(kustomization, entry, depth);
            heirs.extend(succession.heirs.into_iter().filter_map(|heir| self.list(folder, heir)));
            is_emptied &= succession.is_gone;
            if succession.is_gone {
                self.remove(kustomization, entry);
            }
        }
        if !(is_emptied && self.move_whole(kustomization, &heirs, depth)) {
            self.refuse_if_it_transforms(kustomization, !heirs.is_empty(), depth);
        }
        let is_entry_point = self.is_entry_point(folder);
        if is_entry_point {
            self.lists.entry(folder.clone()).or_default().paths.extend(heirs.iter().cloned());
        }
        let is_gone = is_emptied && !is_entry_point && self.lives_on_in(folder, &heirs);
        if is_gone {
            self.removals.remove(&kustomization.object);
            self.changes.push(Change::Delete(kustomization.object));
        }
        Succession { heirs, is_gone }
    }

    /// Lists `heir` in its stage's counterpart of `folder`, and returns that counterpart.
    fn list(&mut self, folder: &RelPath, heir: RelPath) -> Option<RelPath> {
        let counterpart = self
            .cx
            .graph
            .stages
            .of_path(&heir)
            .0?
            .folder()
            .join(&self.cx.graph.stages.of_path(folder).1);
        let is_model = self.can_be_copied(folder);
        let list = self.lists.entry(counterpart.clone()).or_default();
        if is_model {
            list.model = Some(folder.clone());
        }
        if heir != counterpart {
            list.paths.insert(heir);
        }
        Some(counterpart)
    }

    fn refuse_if_it_transforms(
        &mut self,
        kustomization: &Kustomization<'a>,
        moves_resources: bool,
        depth: usize,
    ) {
        let moves_input = kustomization.inputs.iter().any(|input| {
            self.kustomization(input).is_some()
                && !self.succession(input, depth + 1).heirs.is_empty()
        });
        if let Some(key) = kustomization.transform
            && (moves_resources || moves_input)
        {
            let message =
                format!("cannot split: this kustomization does more than list resources ({key})");
            let help = "have it built and split with `gatefold render OVERLAY -o DIR`, run gatefold \
                        as a kustomize transformer with a stage, or set split to false";
            let place = (kustomization.object, Path::default().key(key.to_owned()));
            self.out.error(place, message, help);
        }
    }

    /// The root's kustomization and those in the stages are edited where they are.
    fn can_be_copied(&self, folder: &RelPath) -> bool {
        !folder.is_root() && self.cx.graph.stages.of_path(folder).0.is_none()
    }

    /// What nothing lists is built by a person or a pipeline, so it stays and lists its heirs.
    fn is_entry_point(&self, folder: &RelPath) -> bool {
        self.can_be_copied(folder)
            && self.cx.layout.flux_file.is_none()
            && !self.listed.contains(folder)
    }

    /// Whether new copies take over all that the kustomization in `folder` says and does.
    fn lives_on_in(&self, folder: &RelPath, heirs: &BTreeSet<RelPath>) -> bool {
        self.can_be_copied(folder)
            && !heirs.is_empty()
            && heirs.iter().all(|heir| self.kustomization(heir).is_none())
            && !self.shielding.contains(folder)
    }

    fn entry_succession(
        &mut self,
        owner: &Kustomization<'a>,
        entry: &Entry<'a>,
        depth: usize,
    ) -> Succession {
        let Some(target) = &entry.target else { return Succession::default() };
        if self.is_deleted(owner, target) {
            return Succession { heirs: BTreeSet::new(), is_gone: true };
        }
        let mut succession = self.succession(target, depth + 1);
        // What the root lists inside a stage, the stage must list to build alone.
        if let (true, false, (Some(_), inside)) =
            (owner.folder.is_root(), succession.is_gone, self.cx.graph.stages.of_path(target))
            && !inside.is_root()
        {
            succession.heirs.insert(target.clone());
            succession.is_gone = true;
        }
        succession
    }

    /// Only a list of our own making is tidied, and only where every file can be seen.
    fn is_deleted(&self, owner: &Kustomization<'a>, target: &RelPath) -> bool {
        let package = self.cx.package;
        Generated::of(&package[owner.object]).is_some()
            && self.cx.layout.flux_file.as_ref() != Some(target)
            && package.input.form == Form::Folder
            && package.objects_in(target).is_empty()
            && !package.files().any(|file| file.below(target.as_str()).is_some())
    }

    fn remove(&mut self, owner: &Kustomization<'a>, entry: &Entry<'a>) {
        self.removals.entry(owner.object).or_default().push(entry.field.clone());
    }

    fn plan_root(&mut self) {
        let root = self.kustomization(&RelPath::default());
        let is_changed = root.is_some_and(|root| !self.divide(root, 0).heirs.is_empty());
        let root_paths = match &self.cx.layout.flux_file {
            Some(flux_file) => {
                self.list_loose_files();
                root.inspect(|root| self.leave_only_flux(root, flux_file));
                vec![flux_file.clone()]
            }
            None if !is_changed => return,
            // Flux applies the stages of this package, so the root must not.
            None if self.cx.graph.with_role(Role::Flux).next().is_some() => Vec::new(),
            None => self.cx.graph.stages.iter().map(Stage::folder).collect(),
        };
        self.lists.entry(RelPath::default()).or_default().paths.extend(root_paths);
        for stage in self.cx.graph.stages.iter().map(Stage::folder) {
            self.lists.entry(stage).or_default();
        }
    }
}
