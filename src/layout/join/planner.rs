//! What the parts of a join share.

use std::collections::{BTreeMap, BTreeSet};

use crate::finding::{Findings, Place};
use crate::graph::{self, Graph};
use crate::krm::{Change, ObjectIx, RelPath};
use crate::layout::Record;
use crate::yaml::Edit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    ForGood,
    /// It is rendered again at once, so what the user keeps in the stages' own files stays there.
    ForAnUpdate,
}

#[derive(Default)]
pub struct JoinPlan {
    pub changes: Vec<Change>,
    /// Where each file goes that moves. Several may go to one place.
    pub homes: BTreeMap<RelPath, RelPath>,
    /// For each file whose object is dropped, the place of what lives on of it.
    pub heirs: BTreeMap<RelPath, RelPath>,
    /// The files that must stand first in their home, since kpt reads only that document.
    pub leading: BTreeSet<RelPath>,
    /// The files of gatefold's own making that go.
    pub generated: BTreeSet<RelPath>,
    pub record: Record,
}

pub(super) struct Planner<'p, 'a> {
    pub graph: &'p Graph<'a>,
    pub purpose: Purpose,
    pub is_split: bool,
    pub out: &'p mut Findings,
    pub plan: JoinPlan,
    /// Files that stay in a stage.
    pub staying: BTreeSet<RelPath>,
    /// Generated files, which no kustomization may go on listing.
    pub unlisted: BTreeSet<RelPath>,
}

impl<'p, 'a> Planner<'p, 'a> {
    pub fn new(
        graph: &'p Graph<'a>,
        purpose: Purpose,
        record: Record,
        out: &'p mut Findings,
    ) -> Self {
        let is_split = graph::is_split(graph.package, &RelPath::default());
        let plan = JoinPlan { record, ..JoinPlan::default() };
        Self {
            graph,
            purpose,
            is_split,
            out,
            plan,
            staying: BTreeSet::new(),
            unlisted: BTreeSet::new(),
        }
    }

    /// Of a file, or of a folder that a kustomization names.
    pub fn home(&self, path: &RelPath) -> RelPath {
        let inside = self.graph.kustomizations.get(path).and_then(|found| self.file(found.object));
        let stages = self.graph.stages_as_read;
        match inside {
            _ if !self.is_split || self.staying.contains(path) => path.clone(),
            Some(file) => self.plan.record.home(file, stages).parent(),
            None => self.plan.record.home(path, stages),
        }
    }

    pub fn file(&self, ix: ObjectIx) -> Option<&'a RelPath> {
        self.graph.package[ix].file.as_ref()
    }

    pub fn edit(&mut self, ix: ObjectIx, edit: Edit) {
        self.plan.changes.push(Change::Edit(ix, edit));
    }

    /// Drops a copy. Any comment that only it has goes to the file of `heir`.
    pub fn absorb(&mut self, copy: ObjectIx, heir: ObjectIx) {
        self.plan.changes.push(Change::Delete(copy));
        if let Some((from, to)) = self.file(copy).zip(self.file(heir)) {
            let to = self.plan.homes.get(to).cloned().unwrap_or_else(|| self.home(to));
            self.plan.heirs.insert(from.clone(), to);
        }
    }

    pub fn refuse(
        &mut self,
        place: impl Into<Place>,
        why: &str,
        help: &'static str,
    ) -> &mut Option<ObjectIx> {
        &mut self.out.error(place, format!("cannot join: {why}"), help).related
    }
}
