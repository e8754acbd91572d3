//! A package at one commit: its objects, each with what a controller does about it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::difference::Change;
use super::{compatibility, settings};
use crate::applier::Ordering;
use crate::config::marks;
use crate::engine::Reads;
use crate::engine::judge::placed;
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::gatekeeper::versions::Versions;
use crate::graph::{Graph, SyncWaves};
use crate::krm::{ObjectIx, RelPath};
use crate::live::{self, ApiKind, LiveId, same};
use crate::policy::Install;
use crate::yaml::Node;

/// A copy shares its objects.
#[derive(Clone, Default)]
pub struct Revision {
    objects: BTreeMap<LiveId, Rc<Declared>>,
    /// Gatekeeper's.
    pub namespace: String,
    pub versions: Versions,
    /// The turns whose Flux Kustomization does not prune.
    pub(super) sparing_turns: BTreeSet<i64>,
}

pub struct Declared {
    pub object: Value,
    /// Its Flux stage or its sync wave. A lower one is applied first.
    pub turn: i64,
    /// How messages name its file.
    pub label: String,
    /// `None` unless that is a file of the package.
    pub file: Option<RelPath>,
    /// Whether policy cannot be applied without it.
    pub(super) is_needed: bool,
    reads: OnceCell<Option<Reads>>,
}

impl Declared {
    pub fn new(object: Value, turn: i64) -> Self {
        Self {
            object,
            turn,
            label: String::new(),
            file: None,
            is_needed: false,
            reads: OnceCell::new(),
        }
    }

    pub(super) fn spec(&self) -> &Value {
        &self.object["spec"]
    }

    /// Of a template. This starts an engine.
    pub(super) fn reads(&self) -> Option<&Reads> {
        self.reads.get_or_init(|| compatibility::reads(&self.object)).as_ref()
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.turn == other.turn && same(&self.object, &other.object))
    }
}

impl Revision {
    /// `is_as_applied` takes each object for being in the stage that holds it, and not in the one
    /// that `render` would move it to.
    pub fn of(graph: &Graph<'_>, is_as_applied: bool) -> Self {
        let applier = graph.config.applier();
        let waves = (applier.ordering == Ordering::SyncWaves).then(|| SyncWaves::new(graph));
        let turn = |ix: ObjectIx| match (&waves, applier.ordering) {
            (Some(waves), _) => waves.of(ix),
            (_, Ordering::FluxKustomizations) if graph.is_to_be_split() => {
                let holding = graph.stages_as_read.holding(&graph.package[ix]);
                holding.filter(|_| is_as_applied).unwrap_or(graph.stage(ix)) as i64
            }
            _ => 0,
        };
        let policy = graph.deployed().filter(|(_, object)| Class::of(object).is_gatekeepers());
        let needed: BTreeSet<_> = policy.flat_map(|(ix, _)| graph.all_needs(ix)).collect();
        let objects = graph.deployed().map(|(ix, object)| {
            let is_needed =
                needed.contains(&ix) || matches!(Class::of(object), Class::Install | Class::Crd);
            let json = placed(object, graph.id(ix).namespace.unwrap_or_default());
            let source = graph.package.source_of(ix);
            let (label, file) =
                (source.label.clone(), object.file.clone().filter(|_| source.provenance.is_none()));
            (
                Self::id_of(graph, ix),
                Rc::new(Declared { label, file, is_needed, ..Declared::new(json, turn(ix)) }),
            )
        });
        let stages = graph.stages.iter().filter(|stage| {
            let prune = graph
                .flux_kustomization(*stage)
                .and_then(|(_, it)| it.node.dig(&["spec", "prune"]));
            prune.and_then(Node::as_bool) == Some(false)
        });
        let install = Install::new(graph);
        Self {
            objects: objects.collect(),
            namespace: install.namespace.to_owned(),
            versions: install.versions,
            sparing_turns: stages.map(|stage| stage as i64).collect(),
        }
    }

    pub fn id_of(graph: &Graph<'_>, ix: ObjectIx) -> LiveId {
        let object = &graph.package[ix];
        ApiKind::new(object.api_version, object.kind()).named(graph.id(ix).namespace, object.name)
    }

    pub fn get(&self, id: &LiveId) -> Option<&Rc<Declared>> {
        self.objects.get(id)
    }

    /// `None` removes the object.
    pub fn set(&mut self, id: &LiveId, version: Option<&Rc<Declared>>) {
        match version {
            Some(version) => self.objects.insert(id.clone(), Rc::clone(version)),
            None => self.objects.remove(id),
        };
    }

    pub fn iter(&self) -> impl Iterator<Item = (&LiveId, &Rc<Declared>)> + Clone {
        self.objects.iter()
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = (&LiveId, &Rc<Declared>)> + Clone {
        self.iter().filter(move |(id, _)| id.class() == class)
    }

    pub(super) fn template_of(&self, constraint: &LiveId) -> Option<&Rc<Declared>> {
        self.get(&LiveId::template(&constraint.kind.kind))
    }

    pub(super) fn constraints_of<'r>(
        &'r self,
        template: &'r LiveId,
    ) -> impl Iterator<Item = (&'r LiveId, &'r Rc<Declared>)> + Clone {
        self.of_class(Class::Constraint)
            .filter(|(id, _)| id.kind.kind.eq_ignore_ascii_case(&template.name))
    }

    /// Whether the object is annotated to ignore `rule`: here or, if it has gone, in `base`.
    pub(super) fn accepts(&self, base: &Self, id: &LiveId, rule: RuleId) -> bool {
        let latest = self.get(id).or(base.get(id));
        let listed = latest.and_then(|it| live::annotation(&it.object, marks::IGNORE));
        marks::rules_in(listed.unwrap_or_default()).any(|name| name == <&str>::from(rule))
    }

    pub(super) fn synced(&self) -> BTreeSet<ApiKind> {
        settings::synced_kinds(self.of_class(Class::Setting).map(|(id, it)| (id, &it.object)))
    }

    /// What comes, goes, changes or moves to another turn on the way to `later`.
    pub fn differing<'r>(&'r self, later: &'r Self) -> impl Iterator<Item = &'r LiveId> {
        let written =
            later.iter().filter(|(id, new)| self.get(id).is_none_or(|old| !old.is_same(new)));
        written.chain(self.iter().filter(|(id, _)| later.get(id).is_none())).map(|(id, _)| id)
    }

    pub fn changes_to(&self, later: &Self) -> Vec<Change> {
        let changes = self.differing(later).map(|id| {
            let [before, after] = [self, later].map(|side| side.get(id).map(|it| &it.object));
            Change::new(id.clone(), before, after)
        });
        let mut changes: Vec<_> = changes.filter(|change| change.alters(&[])).collect();
        changes.sort_by_key(|change| (change.after.is_none(), change.id.class() as u8));
        changes
    }
}
