//! Takes out what gatefold added: its edges, the stages' Kptfiles, stand-in CRDs and what is for Flux.

use serde_json::Value;

use super::planner::{Planner, Purpose};
use crate::applier::Ordering;
use crate::config::Stage;
use crate::config::marks::{self, Generated};
use crate::finding::RuleId;
use crate::graph::Role;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::krm::{Change, ObjectIx, kptfile};
use crate::layout::Record;
use crate::layout::split::stage_kptfile;
use crate::yaml::Edit;

impl Planner<'_, '_> {
    fn has_generated(&self, what: Generated) -> bool {
        self.graph.package.objects().any(|(_, object)| Generated::of(object) == Some(what))
    }

    /// gatefold adds its edge last, and only for an applier that reads edges.
    pub(super) fn remove_links(&mut self) {
        let graph = self.graph;
        let was_rendered = self.is_split
            || self.purpose == Purpose::ForAnUpdate
            || self.has_generated(Generated::StandInCrd);
        if !was_rendered
            || graph.config.applier().ordering != Ordering::DependsOn
            || self.has_generated(Generated::FluxPre)
        {
            return;
        }
        for (ix, object) in graph.deployed() {
            let Some(link) = graph.declared_link(ix) else { continue };
            let entries: Vec<_> = graph.declared_entries(ix).collect();
            let is_new = self.is_split
                && self.graph.stages_as_read.holding(object).is_none()
                && !marks::ignored(object).any(|id| id == <&str>::from(RuleId::Split));
            let is_users = is_new
                || link + 1 < entries.len()
                || self.plan.record.own_edges.contains(&graph.id(ix).to_string());
            if !is_users
                && graph.rendered_apart(ix).is_none()
                && !graph.ignores(ix, RuleId::DependsOn)
            {
                let field = annotations::path(DEPENDS_ON);
                self.edit(
                    ix,
                    match link {
                        0 => Edit::remove_with_empty_parent(field),
                        _ => Edit::set(field, entries[..link].join(",")),
                    },
                );
            }
        }
    }

    pub(super) fn remove_scaffolding(&mut self) {
        let (graph, is_for_good) = (self.graph, self.purpose == Purpose::ForGood);
        for (ix, object) in
            graph.package.objects().filter(|(ix, _)| graph.rendered_apart(*ix).is_none())
        {
            let (Some(file), Some(folder)) = (&object.file, object.folder()) else { continue };
            let stage =
                Stage::BOTH.into_iter().find(|stage| self.is_split && stage.folder() == folder);
            match (Generated::of(object), graph.role(ix), stage) {
                (Some(Generated::StandInCrd), ..) if is_for_good => self.drop_generated(ix),
                (Some(Generated::StandInCrd), ..) => drop(self.staying.insert(file.clone())),
                (_, Role::Flux, _) if is_for_good => {
                    self.drop_generated(ix);
                    self.warn_of_pruning(ix);
                }
                (_, Role::Flux, _) => self.unlisted.extend([file.clone()]),
                (_, Role::Kptfile | Role::Inventory, Some(_)) if !is_for_good => self.keep(ix),
                (_, Role::Kptfile, Some(_)) if self.home(file) == *file => self.keep(ix),
                (_, Role::Kptfile | Role::Inventory, Some(_))
                    if kptfile::holds_inventory(object) =>
                {
                    let why = "this stage has an inventory of its own, which would prune the objects that leave it";
                    self.refuse(
                        ix,
                        why,
                        "adopt them with one inventory at the root first, then remove this one",
                    );
                }
                (_, Role::Kptfile, Some(stage))
                    if is_as_generated(object.node.to_json(), stage) =>
                {
                    self.drop_generated(ix)
                }
                (_, Role::Kptfile, Some(_)) => {
                    self.refuse(
                        ix,
                        "this Kptfile holds more than gatefold wrote",
                        "move what you added to the root's Kptfile",
                    );
                }
                (_, Role::Deployed(_), _) if is_for_good => {
                    marks::end_of_move(object).for_each(|edit| self.edit(ix, edit));
                }
                _ => {}
            }
        }
    }

    fn keep(&mut self, ix: ObjectIx) {
        self.staying.extend(self.file(ix).cloned());
        if self.graph.package[ix].annotation(marks::SPLIT).is_some() {
            self.edit(ix, Record::default().edit());
        }
    }

    pub(super) fn drop_generated(&mut self, ix: ObjectIx) {
        let package = self.graph.package;
        self.plan.changes.push(Change::Delete(ix));
        let is_generated =
            |other: &ObjectIx| *other == ix || Generated::of(&package[*other]).is_some();
        let file = self.file(ix).filter(|file| package.objects_in(file).iter().all(is_generated));
        self.unlisted.extend(file.cloned());
        self.plan.generated.extend(file.cloned());
    }

    fn warn_of_pruning(&mut self, ix: ObjectIx) {
        let message =
            "when Flux deletes this Kustomization, it prunes the policy that this applied";
        let help = "before you push the join, commit `prune: false` on it, and let that sync";
        self.out.warning(ix, message, help);
    }
}

/// kpt adds a status, and annotations of its own.
fn is_as_generated(mut kptfile: Value, stage: Stage) -> bool {
    kptfile.as_object_mut().map(|fields| fields.remove("status"));
    if let Some(Value::Object(all)) = kptfile.pointer_mut("/metadata/annotations") {
        all.retain(|key, _| key != marks::SPLIT && !key.starts_with("internal."));
    }
    kptfile == stage_kptfile(stage)
}
