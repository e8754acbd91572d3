//! `apply` and `wait`.

use std::path::Path;

use super::connection::{Access, Connection};
use super::fleet::Fleet;
use super::interruptions::Interruptions;
use super::planning::{Deployment, Purpose};
use super::rounds::Outcomes;
use super::watcher::Watcher;
use crate::cluster::Session;
use crate::deploy::{self, Turns};
use crate::gatekeeper::Class;
use crate::workspace::{Network, Settings, Target};

/// Where a cluster stands after work that has ended well.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Standing {
    #[strum(to_string = "deployed")]
    Deployed,
    #[strum(to_string = "not touched: this was a dry run")]
    Untouched,
    #[strum(to_string = "every template is ready")]
    Ready,
    #[strum(to_string = "there is no template to wait for")]
    NoTemplate,
}

pub fn apply(
    deployment: &Deployment<'_>,
    is_dry_run: bool,
    watcher: impl Watcher,
) -> anyhow::Result<Outcomes<Standing>> {
    let purpose = if is_dry_run { Purpose::DryRun } else { Purpose::Deploy };
    let mut interruptions = Interruptions::default();
    let fleet = deployment.fleet()?;
    let mut turns = matches!(fleet, Fleet::Several(_)).then(Turns::default);
    fleet.in_order(watcher, |member, context| {
        let name = context.clone().unwrap_or_default();
        let connection = &mut Connection::new(&deployment.access, context, watcher);
        deployment.with_plan(member, purpose, connection, |plan, options, connection| {
            if is_dry_run {
                watcher.steps(&connection.context_line(), plan, options)?;
                return Ok(Standing::Untouched);
            }
            watcher.omissions(plan);
            connection.session(options.release.as_ref(), async |session| {
                let deploy = deploy::deploy(session, plan, options, interruptions.stream());
                match &mut turns {
                    Some(turns) => turns.take(&name, session, options, deploy).await?,
                    None => deploy.await?,
                }
                Ok(Standing::Deployed)
            })
        })
    })
}

pub fn wait(
    path: &Path,
    settings: &Settings,
    access: &Access,
    watcher: impl Watcher,
) -> anyhow::Result<Outcomes<Standing>> {
    Fleet::at(path, access.context.as_deref())?.side_by_side(watcher, |member, context| {
        let target = Target::to_deploy(member, settings, None, Network::On)?;
        target.tell_skipped(&mut { watcher });
        let loaded = target.load(settings)?;
        loaded.refuse_lost_objects()?;
        loaded.plan(None, |plan| {
            if plan.sent_of(Class::Template).next().is_none() {
                return Ok(Standing::NoTemplate);
            }
            let work =
                async |session: &Session<'_>| deploy::wait_for_templates(session, plan).await;
            Connection::new(access, context, watcher).session(None, work).map(|()| Standing::Ready)
        })
    })
}
