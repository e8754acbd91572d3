//! `gatefold diff`.

use std::collections::BTreeMap;

use anyhow::{Context, bail};

use super::args::{Diff, DiffFormat};
use super::listeners::Console;
use super::planning::with_plan;
use super::{Verdict, console};
use crate::change::effect::Shift;
use crate::cluster::Session;
use crate::forecast::{BaseRequest, Forecasts, from_base, from_cluster};
use crate::report;
use crate::report::forecast::{Outline, Spool, Tally};

type OnShift<'s> = &'s mut dyn FnMut(usize, Option<&str>, Shift);

pub fn run(arguments: &Diff) -> anyhow::Result<Verdict> {
    let (mut tallies, mut spool) = (BTreeMap::<_, Tally>::new(), Spool::default());
    let keep: OnShift<'_> = &mut |at, package, shift| match arguments.format {
        DiffFormat::Json => spool.add(package, &shift),
        _ => tallies.entry(at).or_default().add(shift),
    };
    let found = match &arguments.base {
        Some(base) => Some(with_base(arguments, base, keep)?),
        None => with_cluster(arguments, keep)?,
    };
    let Some(found) = found else { return Ok(Verdict::Undecided) };
    let outline = || Outline::new(&found, &tallies);
    match arguments.format {
        DiffFormat::Text => {
            console::print(outline().text(console::stdout_has_colour()).as_bytes())?
        }
        DiffFormat::Markdown => console::print(outline().markdown().as_bytes())?,
        DiffFormat::Json => console::stream_escaped(|stdout| spool.write(&found, stdout))
            .context("cannot write the report, or its temporary file")?,
    }
    if found.is_partial {
        bail!("some of the package could not be read, so there may be more changes");
    }
    Ok(Verdict::failed_if(found.has_changes()))
}

fn with_base(arguments: &Diff, base: &str, keep: OnShift<'_>) -> anyhow::Result<Forecasts> {
    let (common, helm) = (&arguments.deployment.common, &arguments.deployment.helm);
    let request = BaseRequest {
        path: &common.path,
        base,
        objects: &arguments.objects,
        namespace: helm.namespace.as_deref().unwrap_or_default(),
        settings: &common.settings,
    };
    from_base(&request, &mut Console, keep)
}

/// `None` if it could not tell, and has said why.
fn with_cluster(arguments: &Diff, keep: OnShift<'_>) -> anyhow::Result<Option<Forecasts>> {
    let on_errors = "apply would stop at these errors, so nothing was compared";
    let found = with_plan(&arguments.deployment, false, on_errors, |plan, options, connection| {
        console::log(&report::plan::omissions(plan.graph, &plan.omitted));
        let on_shift = &mut |shift| keep(0, None, shift);
        let work =
            async |session: &Session<'_>| from_cluster(session, plan, options, on_shift).await;
        connection.session(options.release.as_ref(), work)
    })?;
    Ok(found.flatten().map(|forecast| Forecasts {
        is_partial: !forecast.diff.unreadable.is_empty(),
        packages: vec![forecast],
        ..Forecasts::default()
    }))
}
