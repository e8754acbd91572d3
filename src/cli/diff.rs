//! `gatefold diff`.

use anyhow::bail;

use super::args::{Diff, DiffFormat};
use super::listeners::Console;
use super::{Verdict, console};
use crate::forecast::{BaseRequest, Forecasts, Shifts, from_base};
use crate::operations::{self, Outcomes};
use crate::report::fleet;
use crate::report::forecast::{Spool, Tallies};

pub fn run(arguments: &Diff) -> anyhow::Result<Verdict> {
    match arguments.format {
        DiffFormat::Text => compare::<Tallies>(arguments, |all| {
            console::stream(|print| fleet::text(all, console::stdout_has_colour(), print))
        }),
        DiffFormat::Markdown => {
            compare::<Tallies>(arguments, |all| console::print(fleet::markdown(all)?.as_bytes()))
        }
        DiffFormat::Json => compare::<Spool>(arguments, |all| {
            console::stream_escaped(|stdout| fleet::json(all, stdout))
        }),
    }
}

fn compare<S: Shifts + Default + Send>(
    Diff { base, objects, deployment, .. }: &Diff,
    print: impl FnOnce(Outcomes<(Forecasts, S)>) -> anyhow::Result<()>,
) -> anyhow::Result<Verdict> {
    let deployment = deployment.request();
    let outcomes = match base {
        None => operations::diff(&deployment, Console)?,
        Some(base) => {
            let (path, settings) = (deployment.path, deployment.settings);
            let (namespace, mut shifts) = (deployment.namespace.unwrap_or_default(), S::default());
            let request = BaseRequest { path, base, objects, namespace, settings };
            Outcomes::One((from_base(&request, &mut Console, &mut shifts)?, shifts))
        }
    };
    let doubt = outcomes.done().iter().find_map(|(found, _)| found.doubt());
    let verdict = match outcomes.errors().is_empty() {
        true => Verdict::failed_if(outcomes.done().iter().any(|(found, _)| found.has_changes())),
        false => Verdict::Undecided,
    };
    print(outcomes)?;
    doubt.map_or(Ok(verdict), |doubt| bail!(doubt))
}
