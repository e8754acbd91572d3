//! `gatefold audit`.

use anyhow::bail;

use super::args::{Audit, DiffFormat};
use super::listeners::Console;
use super::{Verdict, console};
use crate::operations;
use crate::report::audit::Ledger;
use crate::report::fleet;

pub fn run(Audit { path, format, cluster, settings }: &Audit) -> anyhow::Result<Verdict> {
    let all = operations::audit::<Ledger>(path.as_deref(), settings, &cluster.access(), Console)?;
    let has_failed = all.done().iter().any(|(audit, _)| audit.has_failed());
    let doubt = all.done().iter().find_map(|(audit, _)| audit.doubt());
    let has_stopped = !all.errors().is_empty();
    match format {
        DiffFormat::Text => {
            console::stream(|print| fleet::text(all, console::stdout_has_colour(), print))?
        }
        DiffFormat::Markdown => console::print(fleet::markdown(all)?.as_bytes())?,
        DiffFormat::Json => console::stream_escaped(|stdout| fleet::json(all, stdout))?,
    }
    match doubt {
        _ if has_failed => Ok(Verdict::Failed),
        Some(doubt) => bail!(doubt),
        None if has_stopped => Ok(Verdict::Undecided),
        None => Ok(Verdict::Done),
    }
}
