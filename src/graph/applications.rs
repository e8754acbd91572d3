//! The Argo CD Applications in a package that may be the ones to sync it.

use super::{Graph, Role};
use crate::krm::ObjectIx;
use crate::krm::argocd::Application;

pub struct OwnApplication<'a> {
    pub object: ObjectIx,
    pub application: Application<'a>,
    /// False among Applications of different folders, none of which is named as the package is.
    pub is_sure: bool,
}

impl<'a> Graph<'a> {
    /// Whether they are deployed does not matter: an Application is often kept from its own sync.
    pub fn applications(&self) -> Vec<OwnApplication<'a>> {
        let objects = self.package.objects();
        let mut all: Vec<_> = objects
            .filter(|(ix, _)| {
                !matches!(self.role(*ix), Role::Fixture | Role::Chart | Role::KustomizeInput)
            })
            .filter_map(|(ix, object)| Some((ix, Application::of(object)?)))
            .filter(|(_, application)| !application.installs_only_charts())
            .collect();
        let name = last_part(&self.package.input.label_prefix);
        let is_named = |(_, it): &(_, Application<'_>)| {
            it.paths().into_iter().any(|path| last_part(path) == name)
        };
        let is_sure = if !matches!(name, "" | ".") && all.iter().any(is_named) {
            all.retain(is_named);
            true
        } else {
            all.windows(2).all(|pair| pair[0].1.paths() == pair[1].1.paths())
        };
        let own = |(object, application)| OwnApplication { object, application, is_sure };
        all.into_iter().map(own).collect()
    }
}

fn last_part(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
