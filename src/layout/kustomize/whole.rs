//! A kustomization that patches or generates can still move, if all of it goes to one stage.

use std::collections::BTreeSet;

use super::Planner;
use crate::graph::Role;
use crate::krm::kustomization::{self, Entry, Kustomization};
use crate::krm::{Change, Form, RelPath};
use crate::yaml::{Edit, Path};

impl<'a> Planner<'_, 'a> {
    /// Moves the files that it reads to its one heir. Returns false if it cannot move as it is.
    pub(super) fn move_whole(
        &mut self,
        found: &Kustomization<'a>,
        heirs: &BTreeSet<RelPath>,
        depth: usize,
    ) -> bool {
        let object = &self.cx.package[found.object];
        let (Some(heir), 1, Some(_)) = (heirs.first(), heirs.len(), found.transform) else {
            return false;
        };
        let has_chart = ["helmCharts", "helmChartInflationGenerator"]
            .iter()
            .any(|key| object.node.get(key).is_some());
        if has_chart || object.kind() == "Component" || !self.lives_on_in(&found.folder, heirs) {
            return false;
        }
        let (mut changes, mut seen) = (Vec::new(), BTreeSet::new());
        for input in kustomization::named_inputs(object) {
            let Some(target) = &input.target else { return false };
            if self.kustomization(target).is_some() {
                // A component stays, as long as it adds no resource that moves.
                if !self.succession(target, depth + 1).heirs.is_empty() {
                    return false;
                }
            } else if seen.insert(target.clone()) {
                let Some(moves) = self.carry(found, &input, heir) else { return false };
                changes.extend(moves);
            }
        }
        if self.is_entry_point(&found.folder) {
            let keys = object.node.entries().into_iter().filter_map(|(key, _)| key.text());
            let fields = keys
                .filter(|key| kustomization::is_transform(key))
                .map(|key| Path::default().key(key.to_owned()));
            changes.extend(fields.map(|field| Change::Edit(found.object, Edit::discard(field))));
        }
        self.changes.extend(changes);
        true
    }

    /// kustomize reads no file from outside a kustomization's folder.
    fn carry(
        &self,
        owner: &Kustomization<'a>,
        input: &Entry<'a>,
        heir: &RelPath,
    ) -> Option<Vec<Change>> {
        let (package, graph, from) = (self.cx.package, self.cx.graph, input.target.as_ref()?);
        let to = heir.join(&from.below(owner.folder.as_str())?);
        let objects = package.objects_in(from);
        let is_shared = graph
            .kustomizations
            .iter()
            .any(|other| other.folder != owner.folder && other.inputs.contains(from));
        let is_only_an_input = objects.iter().all(|&ix| {
            // The files that it names in turn would stay behind.
            graph.role(ix) == Role::KustomizeInput
                && kustomization::plugin_inputs(&package[ix]).is_empty()
        });
        if is_shared || !is_only_an_input || self.cx.layout.names.is_taken(&to) {
            None
        } else if objects.is_empty() {
            let is_there =
                package.input.form == Form::Folder && package.files().any(|file| file == from);
            (is_there && !package.input.links.contains(from))
                .then(|| vec![Change::Carry(from.clone(), to)])
        } else {
            Some(objects.iter().map(|&ix| Change::Move(ix, to.clone())).collect())
        }
    }

    /// The edits with which a copy in `folder` still finds the components that stayed behind.
    pub(super) fn component_edits(&self, model: &Kustomization<'a>, folder: &RelPath) -> Vec<Edit> {
        let inputs = kustomization::named_inputs(&self.cx.package[model.object]).into_iter();
        let edits = inputs.filter_map(|input| {
            let target = input.target.filter(|target| self.kustomization(target).is_some())?;
            Some(Edit::set(input.field, target.seen_from(folder)))
        });
        edits.collect()
    }
}
