//! Which file each object ends up in.

use std::collections::BTreeMap;

use crate::applier::{Applier, Candidate, Ordering};
use crate::config::{Config, Inventory, Stage};
use crate::finding::RuleId;
use crate::graph::{Graph, Role};
use crate::krm::{FileNames, ObjectIx, Package, RelPath, kptfile, kustomization};

pub const FLUX_FILE: &str = "flux.yaml";

pub struct Layout {
    /// Whether the output has a `pre/` and a `post/`.
    pub is_split: bool,
    /// Whether the stages are applied apart, so that no edge may cross between them.
    pub is_per_stage: bool,
    /// The new file of each object that moves.
    pub moves: BTreeMap<ObjectIx, RelPath>,
    /// The file of the Flux Kustomizations, if they are to apply the stages.
    pub flux_file: Option<RelPath>,
    /// Every path in use once the objects have moved.
    pub names: FileNames,
}

impl Layout {
    pub fn new(graph: &Graph<'_>) -> Self {
        let (package, config) = (graph.package, graph.config);
        let is_split = graph.is_to_be_split();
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
        if is_split
            && config.applier().ordering == Ordering::FluxKustomizations
            && !config.ignore.contains(&RuleId::Flux)
        {
            let existing = graph.with_role(Role::Flux).find_map(|(_, object)| object.file.clone());
            layout.flux_file =
                existing.or_else(|| Some(layout.names.claim(RelPath::default().child(FLUX_FILE))));
        }
        layout
    }

    fn place_objects(&mut self, graph: &Graph<'_>) {
        for stage in graph.stages.iter() {
            for name in kustomization::FILE_NAMES.into_iter().chain([kptfile::FILE_NAME]) {
                self.names.reserve(&stage.folder().child(name));
            }
        }
        // By path, so that the order of the items does not decide who gets a contested name.
        let mut leaving = BTreeMap::<_, Vec<_>>::new();
        for (ix, object) in graph.deployed().filter(|(ix, _)| !graph.ignores(*ix, RuleId::Split)) {
            let Some(file) = &object.file else { continue };
            if graph.stages.of_path(file).0 != Some(graph.stage(ix))
                && !graph.is_orphan_stand_in(ix)
            {
                leaving.entry((file, graph.stage(ix))).or_default().push(ix);
            }
        }
        for ((file, stage), objects) in leaving {
            let destination = self.names.claim(stage.folder().join(&graph.stages.of_path(file).1));
            self.moves.extend(objects.into_iter().map(|ix| (ix, destination.clone())));
        }
    }

    pub fn file_of<'s>(&'s self, graph: &'s Graph<'_>, object: ObjectIx) -> Option<&'s RelPath> {
        self.moves.get(&object).or(graph.package[object].file.as_ref())
    }

    /// Whether `applier` would send the object from where it ends up.
    pub fn is_sent_by(&self, applier: &Applier, graph: &Graph<'_>, object: ObjectIx) -> bool {
        self.file_of(graph, object).is_some_and(|file| {
            (applier.sends)(&Candidate {
                file,
                listing: &graph.listing,
                is_local_config: graph.package[object].is_local_config(),
                visibility: graph.package.source_of(object).visibility,
                is_split: self.is_split,
            })
        })
    }
}

/// The package that the planners work on.
pub struct Site<'s, 'a> {
    pub package: &'a Package<'a>,
    pub config: &'a Config,
    pub graph: &'s Graph<'a>,
    pub layout: &'s Layout,
}
