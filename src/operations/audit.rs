//! `audit`.

use std::path::Path;

use anyhow::bail;

use super::connection::{Access, Connection};
use super::fleet::Fleet;
use super::policies::with_policies;
use super::rounds::Outcomes;
use super::watcher::Watcher;
use crate::cluster::Session;
use crate::finding::RuleId;
use crate::forecast::{self, Audit, Offence, Overlay};
use crate::live::LiveId;
use crate::workspace::Settings;

/// Takes each object that is in violation.
pub trait Offenders {
    /// With its topmost owner.
    fn add(&mut self, object: &LiveId, workload: &LiveId, offences: Vec<Offence>);
}

/// With no `path`, by the policy of the cluster. Each cluster has an `O` of its own.
pub fn audit<O: Offenders + Default + Send>(
    path: Option<&Path>,
    settings: &Settings,
    access: &Access,
    watcher: impl Watcher,
) -> anyhow::Result<Outcomes<(Audit, O)>> {
    let fleet = match path {
        Some(path) => Fleet::at(path, access.context.as_deref())?.of_packages(),
        None => Fleet::of_clusters(access.context.as_deref())?,
    };
    fleet.side_by_side(watcher, |member, context| {
        let path = member.as_ref().map(|it| it.path.clone());
        with_policies(Vec::from_iter(member), settings, &mut { watcher }, |packages, config| {
            if let Some(path) = path.filter(|_| !packages.has_constraints()) {
                bail!("found no constraint in {}", path.display());
            }
            let (overlay, mut offenders) = (Overlay::new(packages, config), O::default());
            let checks_enforcement = !config.ignore.contains(&RuleId::NotEnforced);
            let work = async |session: &Session<'_>| {
                let note = &mut |object: &_, owner: &_, all| offenders.add(object, owner, all);
                forecast::audit(session, &overlay, checks_enforcement, note).await
            };
            Ok((Connection::new(access, context, watcher).session(None, work)?, offenders))
        })
    })
}
