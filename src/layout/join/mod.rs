//! The inverse of the split. It plans edits to the objects where they are; the files then go home.

mod kustomizations;
mod pipelines;
mod planner;
mod scaffolding;

pub use planner::{JoinPlan, Purpose};

use self::planner::Planner;
use super::Record;
use crate::config::marks;
use crate::finding::{Findings, Place};
use crate::gatekeeper::suite;
use crate::graph::{Graph, Role};
use crate::krm::{Change, RelPath, annotations, kptfile};
use crate::yaml::{Edit, Path};

/// The plan counts only if `out` has no error.
pub fn plan(graph: &Graph<'_>, purpose: Purpose, out: &mut Findings) -> JoinPlan {
    let record = Record::read(graph.package).unwrap_or_else(|| {
        let place = Record::holder(graph.package)
            .map_or(Place::Package, |ix| (ix, annotations::path(marks::SPLIT)).into());
        out.error(
            place,
            "cannot join: this record is damaged, or from a later gatefold",
            "restore it from version control, or remove it",
        );
        Record::default()
    });
    let mut planner = Planner::new(graph, purpose, record, out);
    planner.remove_links();
    planner.remove_scaffolding();
    if planner.is_split {
        planner.merge_pipelines();
        planner.merge_kustomizations();
        planner.follow_suites();
        planner.reset_locks();
        planner.send_files_home();
    }
    planner.plan
}

impl Planner<'_, '_> {
    fn follow_suites(&mut self) {
        for (ix, object) in self.graph.with_role(Role::Suite) {
            let Some(home) = object.file.as_ref().map(|file| self.home(file).parent()) else {
                continue;
            };
            for reference in suite::references(object) {
                let target = self.home(&reference.file);
                let written = object.node.find(&reference.field).and_then(|node| node.text());
                if written.and_then(|path| home.resolve(path)).as_ref() != Some(&target) {
                    self.edit(ix, Edit::set(reference.field, target.seen_from(&home)));
                }
            }
        }
    }

    /// A plain `kpt pkg update` moved the lock and dropped the changes. With the lock back, the
    /// next update brings them.
    fn reset_locks(&mut self) {
        for (folder, recorded) in self.plan.record.commits.clone() {
            let Some(ix) = self.graph.package.kptfile_in(&folder) else { continue };
            if kptfile::locked_commit(&self.graph.package[ix])
                .is_some_and(|commit| commit != recorded)
            {
                let field = Path::of(&kptfile::LOCKED_COMMIT);
                let message =
                    format!("set upstreamLock back to {recorded}, which the objects are from");
                self.out.fix((ix, field.clone()), message, Vec::new());
                self.plan.changes.push(Change::Edit(ix, Edit::set(field, recorded)));
            }
        }
    }

    fn send_files_home(&mut self) {
        let package = self.graph.package;
        for file in
            package.files().filter(|file| self.home(file) != **file).collect::<Vec<&RelPath>>()
        {
            if package.input.links.contains(file) {
                self.refuse(
                    Place::File(file.clone()),
                    "this symbolic link would lead elsewhere",
                    "move it by hand",
                );
            } else if file.file_name() == ".krmignore"
                && self.graph.stages_as_read.of_path(&file.parent()).1.is_root()
            {
                self.refuse(
                    Place::File(file.clone()),
                    "at the root, this would hide other files",
                    "move its patterns to the root's .krmignore by hand",
                );
            }
            let home = self.home(file);
            self.plan.homes.entry(file.clone()).or_insert(home);
        }
    }
}
