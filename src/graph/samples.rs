//! The files that show how to use a policy, as the Gatekeeper library has them beside each template.

use foldhash::HashSet;

use super::Graph;
use crate::config::Stages;
use crate::gatekeeper::suite::{self, SUITE};
use crate::gatekeeper::{CONFIG, Class};
use crate::krm::{Object, RelPath};

pub struct Samples {
    named_by_suites: HashSet<RelPath>,
    suite_folders: HashSet<RelPath>,
    stages: Stages,
}

impl Samples {
    pub fn of(graph: &Graph<'_>) -> Self {
        let objects = graph.package.objects().map(|(_, object)| object);
        let suites = objects.filter(|object| object.group_kind == SUITE);
        let references = suites.clone().flat_map(suite::references);
        let samples = references.filter(|found| found.policy != Some(Class::Template));
        Self {
            named_by_suites: samples.map(|found| found.file).collect(),
            suite_folders: suites.filter_map(Object::folder).collect(),
            stages: graph.stages,
        }
    }

    /// Only a guess, for an object that the user has also hidden or left unlisted.
    pub fn may_hold(&self, object: &Object<'_>) -> bool {
        object.file.as_ref().is_some_and(|file| {
            let folder = self.stages.of_path(file).1.parent();
            self.named_by_suites.contains(file)
                || file.ancestors().any(|folder| folder.file_name() == "samples")
                || (object.group_kind == CONFIG && self.suite_folders.contains(&folder))
        })
    }
}
