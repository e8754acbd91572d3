//! `gatefold wait` and `gatefold apply`.

use futures::{Stream, stream};

use super::args::{Apply, Wait};
use super::connection::{Connection, verdict};
use super::planning::with_plan;
use super::{Verdict, console};
use crate::cluster::Session;
use crate::deploy;
use crate::gatekeeper::Class;
use crate::report;
use crate::workspace::{Network, Target};

pub fn wait(arguments: &Wait) -> anyhow::Result<Verdict> {
    let target = Target::to_deploy(&arguments.path, &arguments.settings, None, Network::On)?;
    console::log_skipped(&target);
    let loaded = target.load(&arguments.settings)?;
    loaded.refuse_lost_objects()?;
    loaded.plan(None, |plan| {
        if plan.sent_of(Class::Template).next().is_none() {
            console::say("there is no template to wait for");
            return Ok(Verdict::Done);
        }
        let work = async |session: &Session<'_>| deploy::wait_for_templates(session, plan).await;
        Ok(verdict(
            Connection::new(&arguments.cluster).session(None, work)?,
            "every template is ready",
        ))
    })
}

pub fn apply(Apply { deployment, dry_run }: &Apply) -> anyhow::Result<Verdict> {
    let done =
        with_plan(deployment, *dry_run, "nothing was applied", |plan, options, connection| {
            let omissions = report::plan::omissions(plan.graph, &plan.omitted);
            if *dry_run {
                let steps = report::plan::printed(report::plan::numbered(&plan.steps(options)));
                console::print((connection.context_line() + &omissions + &steps).as_bytes())?;
                return Ok(Verdict::Done);
            }
            console::log(&omissions);
            let done = connection.session(options.release.as_ref(), async |session| {
                deploy::deploy(session, plan, options, Box::pin(interruptions())).await
            })?;
            Ok(verdict(done, "deployed"))
        })?;
    Ok(done.unwrap_or(Verdict::Failed))
}

/// One item for each SIGINT or SIGTERM.
fn interruptions() -> impl Stream<Item = ()> {
    stream::unfold((), async |()| {
        #[cfg(unix)]
        let terminated = async {
            use tokio::signal::unix::{SignalKind, signal};
            signal(SignalKind::terminate()).ok()?.recv().await
        };
        #[cfg(not(unix))]
        let terminated = std::future::ready(None::<()>);
        tokio::select! {
            Ok(()) = tokio::signal::ctrl_c() => {}
            Some(()) = terminated => {}
            else => std::future::pending().await,
        }
        Some(((), ()))
    })
}
