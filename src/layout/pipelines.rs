//! A nested package's pipeline runs only on what lies below its Kptfile, so it follows the objects.
//!
//! The pipeline and its configuration move rather than stay as a copy that no longer has any
//! effect. The old Kptfile remains, because a `.krmignore` counts only beside one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::config::{self, Stage};
use crate::finding::{Findings, RuleId};
use crate::graph::Role;
use crate::krm::{Change, FileNames, GroupKind, Object, ObjectIx, RelPath, annotations, kptfile};
use crate::layout::Site;
use crate::yaml::{Edit, Path};

/// Also returns where each configuration object that leaves its file lives on.
pub fn follow(cx: &Site<'_, '_>, out: &mut Findings) -> (Vec<Change>, BTreeMap<ObjectIx, RelPath>) {
    let is_nested = |(_, object): (_, &Object<'_>)| {
        object.folder().is_some_and(|folder| !cx.graph.stages.of_path(&folder).1.is_root())
    };
    if !cx.graph.with_role(Role::Kptfile).chain(cx.graph.with_role(Role::Inventory)).any(is_nested)
    {
        return Default::default();
    }
    let inventories: BTreeMap<_, _> =
        cx.graph.inventories().map(|(ix, folder)| (folder, ix)).collect();
    // For each nested folder, as seen from inside a stage, the stages that gain objects below it.
    let mut gaining = BTreeMap::<RelPath, BTreeSet<Stage>>::new();
    let mut live_apart = BTreeSet::new();
    for &ix in cx.layout.moves.keys() {
        let Some(file) = &cx.package[ix].file else { continue };
        for folder in cx.graph.stages.of_path(file).1.ancestors() {
            live_apart.extend(
                inventories.get(&folder).filter(|_| cx.graph.stages.of_path(file).0.is_none()),
            );
            gaining.entry(folder).or_default().insert(cx.graph.stage(ix));
        }
    }
    for &inventory in live_apart {
        let message = "cannot split: this nested package has its own inventory, and would prune the objects that leave it";
        out.error(
            inventory,
            message,
            "run gatefold in that package instead, or set split to false",
        );
    }
    let pinned = cx.graph.deployed().filter(|(ix, _)| cx.graph.ignores(*ix, RuleId::Split));
    let pinned = pinned
        .filter_map(|(_, object)| object.file.as_ref())
        .flat_map(RelPath::ancestors)
        .collect();
    let (names, inputs, changes, moved) =
        (cx.layout.names.clone(), BTreeMap::new(), Vec::new(), BTreeMap::new());
    let mut mover = Mover { cx, out, names, pinned, inputs, changes, moved };
    for (ix, _) in cx.graph.with_role(Role::LocalConfig) {
        if let Some(owner) =
            cx.package[ix].file.as_ref().and_then(|file| mover.nearest_pipeline(file))
        {
            mover.inputs.entry(owner).or_default().push(ix);
        }
    }
    for (folder, stages) in gaining {
        mover.follow(&folder, &stages);
    }
    mover.warn_of_skipped_pipelines();
    (mover.changes, mover.moved)
}

struct Mover<'c, 'a> {
    cx: &'c Site<'c, 'a>,
    out: &'c mut Findings,
    names: FileNames,
    /// Folders in which a deployed object stays behind.
    pinned: BTreeSet<RelPath>,
    /// The local-config objects below each Kptfile with a pipeline, which its functions may read.
    inputs: BTreeMap<ObjectIx, Vec<ObjectIx>>,
    changes: Vec<Change>,
    moved: BTreeMap<ObjectIx, RelPath>,
}

impl Mover<'_, '_> {
    fn kptfile(&self, folder: &RelPath) -> Option<ObjectIx> {
        self.cx.package.kptfile_in(folder).filter(|&ix| self.cx.graph.role(ix) == Role::Kptfile)
    }

    fn has_pipeline(&self, kptfile: ObjectIx) -> bool {
        !kptfile::steps(&self.cx.package[kptfile]).is_empty()
    }

    fn nearest_pipeline(&self, file: &RelPath) -> Option<ObjectIx> {
        file.ancestors()
            .filter_map(|folder| self.kptfile(&folder))
            .find(|&ix| self.has_pipeline(ix))
    }

    /// kpt runs nested pipelines before gatefold, so they have not yet seen what only now joins them.
    /// Told to run them after it, kpt does not give them what has moved.
    fn warn_of_skipped_pipelines(&mut self) {
        let (package, help) = (self.cx.package, "run `kpt fn render` once more before you deploy");
        let is_top_down = package.render_root.is_some()
            && self
                .kptfile(&RelPath::default())
                .is_some_and(|ix| kptfile::renders_top_down(&package[ix]));
        for (&ix, to) in &self.cx.layout.moves {
            let old = package[ix].file.as_ref().and_then(|file| self.nearest_pipeline(file));
            let (kptfile, message) = match (old, self.nearest_pipeline(to)) {
                (None, Some(new)) => {
                    (new, "this object joins a package whose pipeline has not run on it")
                }
                (Some(old), _) if is_top_down => {
                    (old, "this object moves before the pipeline of its package has run on it")
                }
                _ => continue,
            };
            self.out.warning(ix, message, help).related = Some(kptfile);
        }
    }

    fn follow(&mut self, folder: &RelPath, stages: &BTreeSet<Stage>) {
        let original = self.kptfile(folder).filter(|&ix| self.has_pipeline(ix));
        let in_stages = self
            .cx
            .graph
            .stages
            .iter()
            .filter_map(|stage| self.kptfile(&stage.folder().join(folder)));
        let Some(source) = original.into_iter().chain(in_stages).find(|&ix| self.has_pipeline(ix))
        else {
            return;
        };
        let place = (source, Path::of(&["pipeline"]));
        if kptfile::steps(&self.cx.package[source]).iter().any(config::is_own_step) {
            let message = "cannot split: this nested package runs gatefold itself";
            self.out.error(
                place,
                message,
                "keep gatefold's step in one Kptfile only, or set split to false here",
            );
            return;
        }
        let retiring = original.filter(|_| !self.pinned.contains(folder));
        for stage in stages {
            let destination = stage.folder().join(folder);
            match self.kptfile(&destination) {
                None => self.copy(
                    source,
                    &destination,
                    retiring.is_some() && stages.last() == Some(stage),
                ),
                Some(existing) if original.is_some() => {
                    let message = format!(
                        "cannot split: {destination} is a package already, so this pipeline cannot follow its objects"
                    );
                    self.out
                        .error(
                            place,
                            message,
                            "move the pipeline and its configuration there by hand",
                        )
                        .related = Some(existing);
                    return;
                }
                Some(_) => {}
            }
        }
        if let Some(original) = retiring {
            self.retire(original);
        }
    }

    /// The configuration object of each step that has one in a file.
    fn configs(&self, kptfile: ObjectIx) -> Vec<(Path, ObjectIx)> {
        let object = &self.cx.package[kptfile];
        let configs = kptfile::steps(object).into_iter().filter_map(|step| {
            Some((
                step.field.clone(),
                *self.cx.package.objects_in(&step.config_file(object)?).first()?,
            ))
        });
        configs.collect()
    }

    /// A configuration that is not marked as local is also a live object. Only the copy that
    /// `succeeds` the original may stay one.
    fn copy(&mut self, source: ObjectIx, destination: &RelPath, succeeds: bool) {
        // `kpt pkg update` would fill a copy that kept its upstream with the whole package again.
        let mut edits: Vec<_> = ["upstream", "upstreamLock", "inventory"]
            .map(|key| Edit::remove(Path::of(&[key])))
            .into();
        let home = self.cx.package[source].folder().unwrap_or_default();
        let mut copies = BTreeMap::new();
        for (step, config) in self.configs(source) {
            if self.cx.config.applier().needs_bare_stages {
                edits.extend(self.inline(&step, config, destination));
                continue;
            }
            let object = &self.cx.package[config];
            let Some(inside) = object.file.as_ref().and_then(|file| file.below(home.as_str()))
            else {
                continue;
            };
            let file = copies.entry(config).or_insert_with(|| {
                let file = self.names.claim(destination.join(&inside));
                self.moved.extend(succeeds.then(|| (config, file.clone())));
                let edits = (!succeeds && !object.is_local_config()).then(mark_as_local);
                self.changes.push(Change::Copy(config, file.clone(), edits.into_iter().collect()));
                file
            });
            if *file != destination.join(&inside) {
                edits.push(Edit::set(step.key("configPath"), file.seen_from(destination)));
            }
        }
        self.changes.push(Change::Copy(source, destination.child(kptfile::FILE_NAME), edits));
        self.copy_inputs(source, &home, destination);
    }

    fn copy_inputs(&mut self, source: ObjectIx, home: &RelPath, destination: &RelPath) {
        for &input in self.inputs.get(&source).into_iter().flatten() {
            let Some(inside) =
                self.cx.package[input].file.as_ref().and_then(|file| file.below(home.as_str()))
            else {
                continue;
            };
            if self.cx.config.applier().needs_bare_stages {
                let message = format!(
                    "the pipeline moves to {destination} and can no longer read this object"
                );
                self.out.warning(
                    input,
                    message,
                    "if it needs to, use the applier kpt, under which a copy follows it",
                );
                continue;
            }
            let copy = self.names.claim(destination.join(&inside));
            let message =
                format!("the pipeline that moves to {destination} now reads a copy of this object");
            self.out.warning(input, message, format!("make your changes in {copy} from now on"));
            self.changes.push(Change::Copy(input, copy, Vec::new()));
        }
    }

    /// kubectl would apply a configuration file in a stage, but does not read a Kptfile.
    fn inline(&mut self, step: &Path, config: ObjectIx, destination: &RelPath) -> Vec<Edit> {
        let object = &self.cx.package[config];
        if object.group_kind != GroupKind::CONFIG_MAP {
            let message = "cannot split: this configuration must follow its pipeline, and kubectl would then apply it";
            self.out.error(
                config,
                message,
                "use the applier kpt and `gatefold apply`, which never sends it",
            );
            return Vec::new();
        }
        let data: Value =
            object.node.get("data").map(kptfile::texts).into_iter().flatten().collect();
        let message = format!(
            "these values now take effect from {destination}/Kptfile, where kubectl will not apply them"
        );
        self.out.warning(config, message, "change them there from now on");
        vec![Edit::remove(step.key("configPath")), Edit::set(step.key("configMap"), data)]
    }

    fn retire(&mut self, original: ObjectIx) {
        self.changes.push(Change::Edit(original, Edit::discard(Path::of(&["pipeline"]))));
        for config in self.configs(original).into_iter().map(|(_, config)| config) {
            if !self.cx.config.applier().needs_bare_stages {
                self.changes.push(Change::Delete(config));
            } else if !self.cx.package[config].is_local_config() {
                self.changes.push(Change::Edit(config, mark_as_local()));
            }
        }
    }
}

fn mark_as_local() -> Edit {
    Edit::set(annotations::path(annotations::LOCAL_CONFIG), "true")
}
