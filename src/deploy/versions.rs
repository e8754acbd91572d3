//! Which Gatekeeper the policy meets, before a deploy and after it.

use super::Plan;
use crate::cluster::{Session, pods};
use crate::config::Version;
use crate::gatekeeper::Class;
use crate::gatekeeper::versions::Versions;
use crate::policy::Install;

#[derive(Clone, Copy)]
pub struct Gatekeepers {
    /// What its pods show, whatever the key says.
    pub running: Versions,
    pub before: Versions,
    /// It differs where the package upgrades Gatekeeper.
    pub after: Versions,
}

impl Gatekeepers {
    /// The key goes before what the pods show, and that before what a package says.
    pub fn in_force(running: Versions, key: Option<Version>, of_package: Versions) -> Versions {
        match running.version() {
            Some(_) => running.under_key(key),
            None => running.or(of_package).under_key(key),
        }
    }

    pub async fn read(session: &Session<'_>, plan: &Plan<'_>) -> Self {
        let (install, key) = (Install::new(plan.graph), plan.graph.config.gatekeeper_version);
        let running = pods::versions(session, install.namespace).await;
        let before = Self::in_force(running, key, install.versions);
        let is_replaced = install.versions.version().is_some()
            && plan.sent_of(Class::Install).any(|ix| plan.graph.package[ix].kind() == "Deployment");
        Self { running, before, after: if is_replaced { install.versions } else { before } }
    }
}
