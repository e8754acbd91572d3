//! `gatefold wait` and `gatefold apply`.

use anyhow::bail;
use futures::{Stream, stream};

use super::args::{Apply, Wait, With};
use super::connection::{Connection, verdict};
use super::{Verdict, console, helm};
use crate::applier::{Applier, HELM, KPT, KUBECTL};
use crate::config::Mode;
use crate::deploy::{Options, Release, run};
use crate::gatekeeper::Class;
use crate::report;
use crate::workspace::{self, Network, Target};

pub fn wait(arguments: &Wait) -> anyhow::Result<Verdict> {
    let target = Target::to_deploy(&arguments.path, &arguments.settings, None, Network::On)?;
    console::log_skipped(&target);
    target.load(&arguments.settings)?.plan(None, |plan| {
        if plan.sent_of(Class::Template).next().is_none() {
            console::say("there is no template to wait for");
            return Ok(Verdict::Done);
        }
        let work = async |session: &run::Session<'_>| run::wait_for_templates(session, plan).await;
        Ok(verdict(Connection::new(arguments).session(None, work)?, "every template is ready"))
    })
}

pub fn apply(arguments: &Apply) -> anyhow::Result<Verdict> {
    let (common, mut connection) = (&arguments.common, Connection::new(&arguments.common));
    let with = match (arguments.with, &arguments.helm.release) {
        (None | Some(With::Helm), Some(name)) => {
            let Some(built) = helm::build(name, arguments, &mut connection)? else {
                return Ok(Verdict::Failed);
            };
            return deploy(
                &built.target,
                Some(&HELM),
                Some(built.release.clone()),
                arguments,
                connection,
            );
        }
        (_, Some(_)) => bail!("--release is for --with helm"),
        (with, None) => with.map(|with| if with == With::Kpt { &KPT } else { &KUBECTL }),
    };
    if workspace::is_chart(&common.path) {
        bail!(
            "this is a Helm chart: give --with helm --release NAME, or pipe `helm template` into `gatefold apply -`"
        );
    }
    let target =
        Target::to_deploy(&common.path, &common.settings, with, Network::On)?.into_files()?;
    deploy(&target, with, None, arguments, connection)
}

fn deploy(
    target: &Target,
    with: Option<&'static Applier>,
    release: Option<Release>,
    arguments: &Apply,
    mut connection: Connection<'_>,
) -> anyhow::Result<Verdict> {
    let common = &arguments.common;
    console::log_skipped(target);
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
        release,
    };
    analysis.render_for_planning()?.load()?.plan(with, |plan| {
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
            console::print((connection.context_line() + &omissions + &steps).as_bytes())?;
            return Ok(Verdict::Done);
        }
        console::log(&omissions);
        let done = connection.session(options.release.as_ref(), async |session| {
            run::deploy(session, plan, &options, Box::pin(interruptions())).await
        })?;
        Ok(verdict(done, "deployed"))
    })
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
