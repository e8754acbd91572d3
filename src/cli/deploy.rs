//! `gatefold wait` and `gatefold apply`.

use super::args::{Apply, Wait};
use super::listeners::Console;
use super::{Verdict, console};
use crate::deploy::Failure;
use crate::operations::{self, ErrorFindings, Outcomes, Standing};
use crate::report::fleet;

pub fn wait(Wait { path, cluster, settings }: &Wait) -> anyhow::Result<Verdict> {
    conclude(operations::wait(path, settings, &cluster.access(), Console))
}

pub fn apply(Apply { deployment, dry_run }: &Apply) -> anyhow::Result<Verdict> {
    conclude(operations::apply(&deployment.request(), *dry_run, Console))
}

fn conclude(outcomes: anyhow::Result<Outcomes<Standing>>) -> anyhow::Result<Verdict> {
    let outcomes = match outcomes {
        Ok(outcomes) => outcomes,
        Err(error) => {
            console::log_error(&error);
            return Ok(verdict_on(&error));
        }
    };
    match &outcomes {
        Outcomes::One(Standing::Untouched) => {}
        Outcomes::One(standing) => console::say(&standing.to_string()),
        Outcomes::Several(rows) => console::print(fleet::table_text(rows).as_bytes())?,
    }
    Ok(outcomes.errors().into_iter().map(verdict_on).max().unwrap_or(Verdict::Done))
}

fn verdict_on(error: &anyhow::Error) -> Verdict {
    let is_a_failure = error.is::<Failure>() || error.is::<ErrorFindings>();
    if is_a_failure { Verdict::Failed } else { Verdict::Undecided }
}
