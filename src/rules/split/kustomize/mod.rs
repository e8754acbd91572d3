//! Keeps kustomizations that only list resources building what they built.
//!
//! A nested kustomization is treated like a file with several objects: each half gets a copy that
//! lists its share, and whoever listed the old folder lists the new ones.

mod flux;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::config::Stage;
use crate::finding::Findings;
use crate::graph::Role;
use crate::graph::marks::Generated;
use crate::krm::kustomization::{Entry, Kustomization};
use crate::krm::{Change, Form, ObjectIx, RelPath};
use crate::rules::Context;
use crate::yaml::Path;

const MAX_NESTING: usize = 100;

pub fn follow(
    cx: &Context<'_>,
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
        fates: HashMap::default(),
        lists: BTreeMap::new(),
        removals: BTreeMap::new(),
        changes: Vec::new(),
    };
    for kustomization in cx.graph.kustomizations.iter().filter(|found| !found.folder.is_root()) {
        planner.fate(&kustomization.folder, 0);
    }
    planner.plan_root();
    planner.finish()
}

/// What becomes of a listed file or folder.
#[derive(Clone, Default)]
struct Fate {
    /// The paths in the halves that take over some of its objects.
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
    cx: &'c Context<'a>,
    moved_configs: &'c BTreeMap<ObjectIx, RelPath>,
    /// Whatever any kustomization lists.
    listed: HashSet<&'c RelPath>,
    /// Where Flux takes every loose file, only these folders' kustomizations keep a file unlisted.
    shielding: HashSet<RelPath>,
    out: &'c mut Findings,
    fates: HashMap<RelPath, Fate>,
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

    fn fate(&mut self, path: &RelPath, depth: usize) -> Fate {
        let Some(kustomization) = self.kustomization(path).filter(|_| !path.is_root()) else {
            let objects = self.cx.package.objects_in(path);
            let heirs = objects.iter().filter_map(|&ix| self.destination(ix)).cloned().collect();
            let leaves = |&ix: &ObjectIx| {
                self.destination(ix).is_some() || self.cx.graph.is_orphan_stand_in(ix)
            };
            return Fate { heirs, is_gone: !objects.is_empty() && objects.iter().all(leaves) };
        };
        if let Some(known) = self.fates.get(path) {
            return known.clone();
        }
        // Recorded first, so that a cycle ends here.
        self.fates.insert(path.clone(), Fate::default());
        if depth > MAX_NESTING {
            let message =
                format!("cannot split: kustomizations are nested more than {MAX_NESTING} deep");
            self.out.error(kustomization.object, message, "flatten them, or set split to false");
            return Fate::default();
        }
        let fate = self.divide(kustomization, depth);
        self.fates.insert(path.clone(), fate.clone());
        fate
    }

    fn divide(&mut self, kustomization: &Kustomization<'a>, depth: usize) -> Fate {
        let (half, inside) = Stage::of_path(&kustomization.folder);
        let mut heirs = BTreeSet::new();
        let mut is_gone = half.is_none() && !inside.is_root();
        let can_be_copied = is_gone;
        for entry in &kustomization.entries {
            let fate = self.entry_fate(kustomization, entry, depth);
            for heir in fate.heirs {
                let Some(stage) = Stage::of_path(&heir).0 else { continue };
                let folder = stage.folder().join(&inside);
                is_gone &= self.kustomization(&folder).is_none();
                let list = self.lists.entry(folder.clone()).or_default();
                if can_be_copied {
                    list.model = Some(kustomization.folder.clone());
                }
                list.paths.extend(Some(heir).filter(|heir| *heir != folder));
                heirs.insert(folder);
            }
            is_gone &= fate.is_gone;
            if fate.is_gone {
                self.remove(kustomization, entry);
            }
        }
        let moves_input = kustomization.inputs.iter().any(|input| {
            self.kustomization(input).is_some() && !self.fate(input, depth + 1).heirs.is_empty()
        });
        if let Some(key) = kustomization.transform.filter(|_| !heirs.is_empty() || moves_input) {
            let message =
                format!("cannot split: this kustomization does more than list resources ({key})");
            let help = "split its output with `kustomize build | gatefold render - -o DIR`, run gatefold \
                        as a kustomize transformer with a stage, or set split to false";
            self.out.error(
                (kustomization.object, Path::default().key(key.to_owned())),
                message,
                help,
            );
        }
        // What nothing lists is built by a person or a pipeline, so it stays and lists both its heirs.
        if can_be_copied
            && self.cx.layout.flux_file.is_none()
            && !self.listed.contains(&kustomization.folder)
        {
            self.lists
                .entry(kustomization.folder.clone())
                .or_default()
                .paths
                .extend(heirs.iter().cloned());
            is_gone = false;
        }
        is_gone &= !heirs.is_empty() && !self.shielding.contains(&kustomization.folder);
        if is_gone {
            self.removals.remove(&kustomization.object);
            self.changes.push(Change::Delete(kustomization.object));
        }
        Fate { heirs, is_gone }
    }

    fn entry_fate(&mut self, owner: &Kustomization<'a>, entry: &Entry<'a>, depth: usize) -> Fate {
        let Some(target) = &entry.target else { return Fate::default() };
        if self.is_deleted(owner, target) {
            return Fate { heirs: BTreeSet::new(), is_gone: true };
        }
        let mut fate = self.fate(target, depth + 1);
        // What the root lists inside a half, the half must list to build alone.
        if let (true, false, (Some(_), inside)) =
            (owner.folder.is_root(), fate.is_gone, Stage::of_path(target))
            && !inside.is_root()
        {
            fate.heirs.insert(target.clone());
            fate.is_gone = true;
        }
        fate
    }

    /// Only a list of our own making is tidied, and only where every file can be seen.
    fn is_deleted(&self, owner: &Kustomization<'a>, target: &RelPath) -> bool {
        let package = self.cx.package;
        Generated::of(&package[owner.object]).is_some()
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
            // Flux applies the halves of this package, so the root must not.
            None if self.cx.graph.with_role(Role::Flux).next().is_some() => Vec::new(),
            None => Stage::BOTH.map(Stage::folder).into(),
        };
        self.lists.entry(RelPath::default()).or_default().paths.extend(root_paths);
        for half in Stage::BOTH.map(Stage::folder) {
            self.lists.entry(half).or_default();
        }
    }
}
