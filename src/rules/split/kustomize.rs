//! Keeps kustomizations that only list resources building what they built.
//!
//! A nested kustomization is treated like a file with several objects: each half gets a copy that
//! lists its share, and whoever listed the old folder lists the new ones.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::json;

use crate::config::{Applier, Stage};
use crate::finding::Findings;
use crate::graph::Role;
use crate::graph::marks::{self, Generated};
use crate::krm::kustomization::{self, Entry, Kustomization};
use crate::krm::{Change, Form, ObjectIx, RelPath};
use crate::rules::Context;
use crate::yaml::{Edit, Path};

const MAX_NESTING: usize = 100;

pub fn follow(cx: &Context<'_>, out: &mut Findings) -> Vec<Change> {
    let mut planner = Planner {
        cx,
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

    fn fate(&mut self, path: &RelPath, depth: usize) -> Fate {
        let Some(kustomization) = self.kustomization(path).filter(|_| !path.is_root()) else {
            let (objects, moves) = (self.cx.package.objects_in(path), &self.cx.layout.moves);
            let heirs = objects.iter().filter_map(|ix| moves.get(ix)).cloned().collect();
            let leaves =
                |ix: &ObjectIx| moves.contains_key(ix) || self.cx.graph.is_orphan_stand_in(*ix);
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
        is_gone &= !heirs.is_empty() && !self.shields_a_file(&kustomization.folder);
        if is_gone {
            self.removals.remove(&kustomization.object);
            self.changes.push(Change::Delete(kustomization.object));
        }
        Fate { heirs, is_gone }
    }

    /// Where Flux takes every loose file, only a kustomization keeps those below it unlisted.
    fn shields_a_file(&self, folder: &RelPath) -> bool {
        let mut unlisted =
            self.cx.graph.with_role(Role::Unlisted).filter_map(|(_, object)| object.file.as_ref());
        !self.cx.graph.listing.is_kept_by_user
            && unlisted.any(|file| file.below(folder.as_str()).is_some())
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

    /// Without a kustomization at its path Flux takes every file, so the halves must list them all.
    fn list_loose_files(&mut self) {
        let graph = &self.cx.graph;
        let files = graph.deployed().filter_map(|(_, object)| object.file.as_ref());
        let loose =
            files.filter(|file| !graph.listing.is_kept_by_user && !graph.listing.reaches(file));
        for path in loose.filter_map(|file| graph.listing.flux_entry(file)).collect::<BTreeSet<_>>()
        {
            let fate = self.fate(&path, 0);
            let remains = !fate.is_gone
                && (Stage::of_path(&path).0.is_some() || self.deploys_in_place(&path));
            for heir in fate.heirs.into_iter().chain(remains.then_some(path)) {
                match Stage::of_path(&heir) {
                    (Some(stage), inside) if !inside.is_root() => {
                        self.lists.entry(stage.folder()).or_default().paths.insert(heir);
                    }
                    (Some(_), _) => {}
                    (None, _) => self
                        .refuse_for_flux(crate::finding::Place::File(heir.clone()), heir.as_str()),
                }
            }
        }
    }

    fn leave_only_flux(&mut self, root: &Kustomization<'a>, flux_file: &RelPath) {
        for entry in root.entries.iter().filter(|entry| entry.target.as_ref() != Some(flux_file)) {
            match entry.target.as_ref().map(|target| (target, Stage::of_path(target))) {
                Some((_, (Some(_), inside))) if inside.is_root() => self.remove(root, entry),
                Some((_, (Some(_), _))) => {}
                Some((target, _)) if !self.deploys_in_place(target) => {}
                _ => self.refuse_for_flux((root.object, entry.field.clone()), entry.text),
            }
        }
        if let Some(key) =
            root.transform.filter(|_| self.cx.graph.with_role(Role::Flux).next().is_none())
        {
            self.refuse_for_flux((root.object, Path::default().key(key.to_owned())), key);
        }
    }

    /// Whether building `path` may still give an object once ours have moved out.
    fn deploys_in_place(&self, path: &RelPath) -> bool {
        let (package, graph) = (self.cx.package, &self.cx.graph);
        let stays = |ix: &ObjectIx| {
            !self.cx.layout.moves.contains_key(ix)
                && !package[*ix].is_local_config()
                && graph.role(*ix) != Role::Flux
        };
        graph.kustomizations.reach([path.clone()]).iter().any(|path| {
            match (self.kustomization(path), package.objects_in(path)) {
                (Some(nested), _) => nested.entries.iter().any(|entry| entry.target.is_none()),
                (None, []) => true,
                (None, objects) => objects.iter().any(stays),
            }
        })
    }

    fn refuse_for_flux(&mut self, place: impl Into<crate::finding::Place>, what: &str) {
        let message = format!("cannot split for Flux: {what:?} would stay outside both halves");
        let help = "put it in pre/kustomization.yaml or post/kustomization.yaml, or split the output \
                    with `kustomize build | gatefold render - -o DIR`";
        self.out.error(place, message, help);
    }

    fn finish(mut self) -> Vec<Change> {
        for (object, fields) in std::mem::take(&mut self.removals) {
            self.changes
                .extend(fields.into_iter().map(|field| Change::Edit(object, Edit::remove(field))));
        }
        for (folder, list) in std::mem::take(&mut self.lists) {
            let model = list.model.as_ref().and_then(|model| self.kustomization(model));
            match (self.kustomization(&folder), model) {
                (Some(existing), _) => {
                    let edits = additions(existing, &folder, &list.paths);
                    self.changes
                        .extend(edits.into_iter().map(|edit| Change::Edit(existing.object, edit)));
                }
                (None, _)
                    if self.cx.graph.listing.reaches(&folder) && self.is_listed_unseen(&folder) => {
                }
                (None, Some(model)) => self.copy(model, &folder, &list.paths),
                (None, None) => self.create(&folder, &list.paths),
            }
        }
        self.changes
    }

    /// kpt does not pass on a file named `Kustomization`, and a new one would overwrite it.
    fn is_listed_unseen(&mut self, folder: &RelPath) -> bool {
        let lists_it = |root: &&Kustomization<'_>| {
            root.entries.iter().any(|entry| entry.target.as_ref() == Some(folder))
        };
        let root = self.kustomization(&RelPath::default()).filter(lists_it);
        let Some(root) = root.filter(|_| self.cx.package.input.form == Form::Stream) else {
            return false;
        };
        let message =
            format!("cannot split: the kustomization of {folder}/ is not among the items");
        self.out.error(root.object, message, "run `gatefold render`, which reads every file");
        true
    }

    /// `kubectl apply -R` would choke on a `kustomization.yaml`, but skips a file with no extension.
    fn file_in(&self, folder: &RelPath) -> RelPath {
        let [usual, _, bare] = kustomization::FILE_NAMES;
        folder.child(if self.cx.config.applier == Applier::Kubectl { bare } else { usual })
    }

    fn copy(&mut self, model: &Kustomization<'a>, folder: &RelPath, paths: &IndexSet<RelPath>) {
        let is_foreign = |entry: &&Entry<'_>| {
            !folder.resolve(entry.text).is_some_and(|path| paths.contains(&path))
        };
        let mut edits: Vec<_> = model
            .entries
            .iter()
            .filter(is_foreign)
            .map(|entry| Edit::remove(entry.field.clone()))
            .collect();
        edits.extend(additions(model, folder, paths));
        edits.extend(kustomization::local_config_edits(&self.cx.package[model.object]));
        self.changes.push(Change::Copy(model.object, self.file_in(folder), edits));
    }

    fn create(&mut self, folder: &RelPath, paths: &IndexSet<RelPath>) {
        let mut metadata =
            marks::local_metadata(if folder.is_root() { "root" } else { folder.file_name() });
        if self.cx.layout.flux_file.is_some() && !self.cx.graph.listing.is_kept_by_user {
            metadata["annotations"][marks::GENERATED] = Generated::ResourceList.value().into();
        }
        let resources: Vec<_> = paths.iter().map(|path| path.seen_from(folder)).collect();
        let object = json!({"apiVersion": kustomization::API_VERSION, "kind": "Kustomization", "metadata": metadata, "resources": resources});
        self.changes.push(Change::create(self.file_in(folder), object));
    }
}

/// Appends the `paths` that `kustomization`, if it stood in `folder`, would not list yet.
fn additions(
    kustomization: &Kustomization<'_>,
    folder: &RelPath,
    paths: &IndexSet<RelPath>,
) -> Vec<Edit> {
    let listed: HashSet<_> =
        kustomization.entries.iter().filter_map(|entry| folder.resolve(entry.text)).collect();
    let missing = paths.iter().filter(|path| !listed.contains(*path));
    missing.map(|path| Edit::append(Path::of(&["resources"]), path.seen_from(folder))).collect()
}
