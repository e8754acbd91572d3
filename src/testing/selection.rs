//! The cases that a run of suites consists of, and what they come to.

use std::path::PathBuf;

use anyhow::bail;

use super::filter::Filter;
use super::suites::{Case, Outcome, run_suites};
use crate::finding::{counted, listing};
use crate::gatekeeper::code::Engine;
use crate::workspace::suites::Suites;

pub fn named(paths: &[PathBuf]) -> String {
    listing(paths.iter().map(|path| path.display()), "or")
}

/// Fails if none is run. `suites` were found in `paths`.
pub fn run_cases<'s>(
    suites: &'s Suites,
    paths: &[PathBuf],
    engine: Engine,
    filter: Option<&'s Filter>,
) -> anyhow::Result<(Vec<Case<'s>>, Outcome)> {
    let cases = run_suites(suites, engine, filter);
    if cases.is_empty() {
        bail!(
            "found no gator suite with a test in {}; to judge manifests, give --objects",
            named(paths)
        );
    }
    if filter.is_some() && cases.iter().all(|case| case.finding.outcome == Outcome::Skipped) {
        bail!("--run leaves none of the {} to run", counted(cases.len(), "case"));
    }
    let has = |outcome: &Outcome| cases.iter().any(|case| case.finding.outcome == *outcome);
    let outcome = [Outcome::Failed, Outcome::Unjudged].into_iter().find(has);
    Ok((cases, outcome.unwrap_or(Outcome::Passed)))
}
