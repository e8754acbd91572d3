//! A package, laid over the cluster's policy as if it were deployed.

use foldhash::HashSet;

use super::policies::LivePolicy;
use crate::change::Change;
use crate::change::effect::{Side, has_a_say};
use crate::cluster::{Session, pods};
use crate::config::{Config, Version};
use crate::deploy::Gatekeepers;
use crate::engine::judge::{Venue, placed};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::{self, Class};
use crate::krm::{Object, ObjectId};
use crate::live::LiveId;
use crate::testing::Packages;

pub struct Overlay {
    pub(super) changes: Vec<Change>,
    /// Gatekeeper's, unless its webhook names another.
    namespace: String,
    key: Option<Version>,
    versions: Versions,
}

impl Overlay {
    /// With no packages it leaves the policy as it is.
    pub fn new(packages: &Packages<'_>, config: &Config) -> Self {
        let objects = packages.objects.iter().filter(|(object, _)| has_a_say(object.group_kind));
        let changes = objects.map(|(object, _)| {
            let json = placed(object, gatekeeper::identity(object).namespace.unwrap_or_default());
            Change::new(LiveId::of(&json), None, Some(&json))
        });
        let namespace =
            config.gatekeeper_namespace.as_deref().or(packages.exemptions.own_namespace);
        Self {
            changes: changes.collect(),
            namespace: namespace.unwrap_or(gatekeeper::DEFAULT_NAMESPACE).to_owned(),
            key: config.gatekeeper_version,
            versions: packages.versions,
        }
    }

    pub(super) fn ids(&self) -> HashSet<ObjectId<'_>> {
        self.changes.iter().map(|change| change.id.identity()).collect()
    }

    /// `objects` are those of `live` with this laid over them.
    pub(super) async fn side<'a>(
        &'a self,
        session: &Session<'_>,
        live: &LivePolicy,
        objects: &'a [Object<'a>],
        (venue, engine): (Venue, Engine),
    ) -> Side<'a> {
        let (mut side, ids) = (Side::new(objects, &self.namespace, venue, engine), self.ids());
        live.complete(&mut side);
        for constraint in side.policies.constraints.iter_mut() {
            constraint.is_laid_over = ids.contains(&gatekeeper::identity(constraint.object));
        }
        let running = pods::versions(session, side.namespace).await;
        side.policies.versions = Gatekeepers::in_force(running, self.key, self.versions);
        side
    }

    pub(super) fn policy(&self) -> impl Iterator<Item = &LiveId> {
        self.changes.iter().map(|change| &change.id).filter(|id| Class::has_reports(id.class()))
    }
}
