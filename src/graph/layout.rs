//! Which file each object ends up in.

use std::collections::BTreeMap;

use super::marks::Generated;
use super::{Graph, Role};
use crate::config::{Applier, Inventory, Stage};
use crate::finding::RuleId;
use crate::gatekeeper::{Class, TEMPLATE};
use crate::krm::{FileNames, ObjectId, ObjectIx, RelPath, kptfile, kustomization};

pub const FLUX_FILE: &str = "flux.yaml";

pub struct Layout {
    /// Whether the output has a `pre/` and a `post/`.
    pub is_split: bool,
    /// Whether the halves are applied apart, so that no edge may cross between them.
    pub is_per_stage: bool,
    /// The new file of each object that moves.
    pub moves: BTreeMap<ObjectIx, RelPath>,
    /// The file of the two Flux Kustomizations, if they are to apply the halves.
    pub flux_file: Option<RelPath>,
    /// Every path in use once the objects have moved.
    pub names: FileNames,
}

impl Layout {
    pub fn new(graph: &Graph<'_>) -> Self {
        let (package, config) = (graph.package, graph.config);
        let has_pair =
            graph.of_class(Class::Constraint).any(|(ix, _)| graph.template_of(ix).is_some());
        let was_split =
            || Stage::BOTH.iter().all(|stage| package.kptfile_in(&stage.folder()).is_some());
        let is_split = config.split()
            && config.stage.is_none()
            && package.has_files()
            && (has_pair || was_split());
        let is_per_stage = match config.inventory {
            Inventory::Shared => false,
            _ if config.stage.is_some() => true,
            Inventory::PerStage => is_split || (config.split() && !package.has_files()),
            Inventory::Auto => graph.inventory_in(&Stage::Post.folder()).is_some(),
        };
        let mut layout = Self {
            is_split,
            is_per_stage,
            moves: BTreeMap::new(),
            flux_file: None,
            names: FileNames::default(),
        };
        if is_split || config.emit_crds {
            layout.names = package.file_names();
        }
        if is_split {
            layout.place_objects(graph);
        }
        if is_split && config.applier == Applier::Flux && !config.ignore.contains(&RuleId::Flux) {
            let existing = graph.with_role(Role::Flux).find_map(|(_, object)| object.file.clone());
            layout.flux_file =
                existing.or_else(|| Some(layout.names.claim(RelPath::default().child(FLUX_FILE))));
        }
        layout
    }

    fn place_objects(&mut self, graph: &Graph<'_>) {
        for stage in Stage::BOTH {
            for name in kustomization::FILE_NAMES.into_iter().chain([kptfile::FILE_NAME]) {
                self.names.reserve(&stage.folder().child(name));
            }
        }
        // By path, so that the order of the items does not decide who gets a contested name.
        let mut leaving = BTreeMap::<_, Vec<_>>::new();
        for (ix, object) in graph.deployed().filter(|(ix, _)| !graph.ignores(*ix, RuleId::Split)) {
            let Some(file) = &object.file else { continue };
            if Stage::of_path(file).0 != Some(graph.stage(ix)) && !graph.is_orphan_stand_in(ix) {
                leaving.entry((file, graph.stage(ix))).or_default().push(ix);
            }
        }
        for ((file, stage), objects) in leaving {
            let destination = self.names.claim(stage.folder().join(&Stage::of_path(file).1));
            self.moves.extend(objects.into_iter().map(|ix| (ix, destination.clone())));
        }
    }

    pub fn file_of<'s>(&'s self, graph: &'s Graph<'_>, object: ObjectIx) -> Option<&'s RelPath> {
        self.moves.get(&object).or(graph.package[object].file.as_ref())
    }
}

impl Graph<'_> {
    /// Whether this is a stand-in CRD that `emitCRDs` no longer needs.
    pub fn is_orphan_stand_in(&self, ix: ObjectIx) -> bool {
        let object = &self.package[ix];
        let has_template = || {
            let name = object.name.split('.').next().unwrap_or_default();
            self.find(ObjectId { group_kind: TEMPLATE, namespace: None, name }).is_some()
        };
        self.config.emit_crds
            && Generated::of(object) == Some(Generated::StandInCrd)
            && !has_template()
            && !self.ignores(ix, RuleId::StandInCrd)
    }
}
