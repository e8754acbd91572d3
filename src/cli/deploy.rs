//! `gatefold wait` and `gatefold apply`.

use anyhow::bail;
use futures::{Stream, stream};

use super::args::{Apply, Wait};
use super::progress::Progress;
use super::{Verdict, console};
use crate::cluster::{Cluster, Destination};
use crate::config::{ApplierName, Mode};
use crate::deploy::Options;
use crate::deploy::run::{self, Event, Failure, Session};
use crate::gatekeeper::Class;
use crate::report::{self, printable};
use crate::workspace::Target;

pub fn wait(arguments: &Wait) -> anyhow::Result<Verdict> {
    let target = Target::read(&arguments.path)?;
    console::log_skipped(&target);
    target.load(&arguments.settings)?.plan(None, |plan| {
        if plan.sent_of(Class::Template).next().is_none() {
            console::say("there is no template to wait for");
            return Ok(Verdict::Done);
        }
        in_session(arguments, "every template is ready", async |session| {
            run::wait_for_templates(session, plan).await
        })
    })
}

pub fn apply(arguments: &Apply) -> anyhow::Result<Verdict> {
    let common = &arguments.common;
    let target = Target::read(&common.path)?.into_files()?;
    console::log_skipped(&target);
    let loaded = target.load(&common.settings)?;
    if loaded.config.mode == Mode::Check {
        bail!(
            "the mode check changes nothing, so it cannot deploy; give --mode fix, and use --dry-run to change nothing"
        );
    }
    let mut analysis = console::analyse(&loaded);
    if analysis.outcome.has_failed() {
        console::say("nothing was applied");
        return Ok(Verdict::Failed);
    }
    let options = Options {
        force_conflicts: arguments.force_conflicts,
        is_direct: arguments.direct,
        set: arguments.set.clone(),
        prunes: arguments.prune,
    };
    analysis.render_for_planning()?.load()?.plan(arguments.with.map(ApplierName::applier), |plan| {
        let omissions = report::plan::omissions(plan.graph, &plan.omitted);
        if let Some(refusal) = plan.refusal() {
            console::log(&omissions);
            bail!(refusal);
        }
        if options.set.is_some() && plan.uses_inventories() {
            bail!("kpt keeps its own inventory and prunes by it; leave out --set, or use --with kubectl");
        }
        if arguments.dry_run {
            let steps = report::plan::printed(report::plan::numbered(&plan.steps(&options)));
            console::print((context_line(&destination(common)) + &omissions + &steps).as_bytes())?;
            return Ok(Verdict::Done);
        }
        console::log(&omissions);
        in_session(common, "deployed", async |session| {
            run::deploy(session, plan, &options, Box::pin(interruptions())).await
        })
    })
}

fn destination(arguments: &Wait) -> Destination {
    Destination::new(arguments.kubeconfig.clone(), arguments.context.clone())
}

fn context_line(destination: &Destination) -> String {
    format!("context: {}\n", printable(destination.context.as_deref().unwrap_or("none is set")))
}

fn in_session(
    arguments: &Wait,
    success: &str,
    work: impl AsyncFnOnce(&Session<'_>) -> Result<(), Failure>,
) -> anyhow::Result<Verdict> {
    let destination = destination(arguments);
    console::log(&context_line(&destination));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let (cluster, progress) = (Cluster::new(destination).await?, Progress::default());
        work(&Session::new(&cluster, arguments.timeout, &|event: Event<'_>| progress.show(&event)))
            .await
    });
    // A name look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    console::log(&match &result {
        Ok(()) => format!("{success}\n"),
        Err(failure) => format!("error: {failure}\n"),
    });
    Ok(Verdict::failed_if(result.is_err()))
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
