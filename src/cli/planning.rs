//! From the arguments of `apply` or `diff` to the plan that both read.

use anyhow::bail;

use super::args::{Deployment, With};
use super::connection::Connection;
use super::{console, helm};
use crate::applier::{HELM, KPT, KUBECTL};
use crate::config::Mode;
use crate::deploy::{Options, Plan};
use crate::report;
use crate::rules::RuleSet;
use crate::workspace::{self, Network, Target};

/// `None` if there is no plan, and the reason has been said. `on_errors` follows error findings.
pub fn with_plan<T>(
    arguments: &Deployment,
    is_offline: bool,
    on_errors: &str,
    read: impl FnOnce(&Plan<'_>, &Options, &mut Connection<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<Option<T>> {
    let (common, mut connection) = (&arguments.common, Connection::new(&arguments.common.cluster));
    let (built, files);
    let (target, with, release) = match (arguments.with, &arguments.helm.release) {
        (None | Some(With::Helm), Some(name)) => {
            built = helm::build(name, arguments, is_offline, &mut connection)?;
            let Some(built) = &built else { return Ok(None) };
            (&built.target, Some(&HELM), Some(built.release.clone()))
        }
        (_, Some(_)) => bail!("--release is for --with helm"),
        _ if workspace::is_chart(&common.path) => bail!(
            "this is a Helm chart: give --with helm --release NAME, or pipe `helm template` into `gatefold apply -`"
        ),
        (with, None) => {
            let with = with.map(|with| if with == With::Kpt { &KPT } else { &KUBECTL });
            files = Target::to_deploy(&common.path, &common.settings, with, Network::On)?
                .into_files()?;
            (&files, with, None)
        }
    };
    console::log_skipped(target);
    let rules = if is_offline { RuleSet::Rehearsing } else { RuleSet::Deploying };
    let loaded = target.load(&common.settings)?.under(rules);
    if loaded.config.mode == Mode::Check {
        bail!(
            "the mode check changes nothing, so it cannot deploy; give --mode fix, and use --dry-run to change nothing"
        );
    }
    let mut analysis = console::analyse(&loaded);
    if analysis.outcome.has_failed() {
        console::say(on_errors);
        return Ok(None);
    }
    let options = Options {
        force_conflicts: arguments.force_conflicts,
        is_direct: arguments.direct,
        set: arguments.set.clone(),
        prunes: arguments.prune,
        allows_empty: arguments.allow_empty,
        place: workspace::place(&common.path),
        origin: workspace::origin(&common.path),
        release,
        names_its_tool: arguments.with.is_some(),
    };
    analysis.render_for_planning()?.load()?.plan(with, |plan| {
        if let Some(refusal) = plan.refusal_under(&options) {
            console::log(&report::plan::omissions(plan.graph, &plan.omitted));
            bail!(refusal);
        }
        if options.set.is_some() && plan.uses_inventories() {
            bail!("kpt keeps its own inventory and prunes by it; leave out --set, or use --with kubectl");
        }
        read(plan, &options, &mut connection).map(Some)
    })
}
