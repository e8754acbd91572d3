//! `gatefold diff`.

use anyhow::{Context, bail};

use super::args::{Diff, DiffFormat};
use super::connection::Connection;
use super::planning::with_plan;
use super::{Verdict, console};
use crate::cluster::Session;
use crate::deploy::{Options, Plan};
use crate::forecast::{Shift, forecast};
use crate::report;
use crate::report::forecast::{Outline, Spool, Tally, markdown, text};

pub fn run(arguments: &Diff) -> anyhow::Result<Verdict> {
    let on_errors = "apply would stop at these errors, so nothing was compared";
    let verdict =
        with_plan(&arguments.deployment, false, on_errors, |plan, options, connection| {
            console::log(&report::plan::omissions(plan.graph, &plan.omitted));
            compare(plan, options, connection, arguments.format)
        })?;
    Ok(verdict.unwrap_or(Verdict::Undecided))
}

fn compare(
    plan: &Plan<'_>,
    options: &Options,
    connection: &mut Connection<'_>,
    format: DiffFormat,
) -> anyhow::Result<Verdict> {
    let (mut tally, mut spool) = (Tally::default(), Spool::default());
    let mut keep = |shift: Shift| match format {
        DiffFormat::Json => spool.add(&shift),
        _ => tally.add(shift),
    };
    let work = async |session: &Session<'_>| forecast(session, plan, options, &mut keep).await;
    let Some(found) = connection.session(options.release.as_ref(), work)? else {
        return Ok(Verdict::Undecided);
    };
    let outline = || Outline::new(&found, &tally);
    match format {
        DiffFormat::Text => {
            console::print(text(&outline(), console::stdout_has_colour()).as_bytes())?
        }
        DiffFormat::Markdown => console::print(markdown(&outline()).as_bytes())?,
        DiffFormat::Json => console::stream_escaped(|stdout| spool.write(&found, stdout))
            .context("cannot write the report, or its temporary file")?,
    }
    let diff = &found.diff;
    if !diff.unreadable.is_empty() {
        bail!("some of the package could not be read, so there may be more changes");
    }
    Ok(Verdict::failed_if(!diff.changes.is_empty() || !diff.problems.is_empty()))
}
