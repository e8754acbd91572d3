//! How a deploy can end badly.

use std::io;
use std::time::Duration;

use crate::change::Problem;
use crate::cluster::{ApiError, Tool, WaitError};
use crate::finding::{RuleId, counted, listing};
use crate::live::LiveId;
use crate::printable::printable;

/// Its text is safe to print.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}{}", printable(&.0.to_string()), help_line(.0.help()))]
    Api(#[from] ApiError),
    #[error("found {}, and nothing was applied:\n{}", counted(.0.len(), "problem"), described(.0))]
    Preflight(Vec<Problem>),
    #[error("cannot apply {}:\n{}", counted(.0.len(), "object"), described(.0))]
    NotApplied(Vec<Problem>),
    #[error("{} failed:\n{}", counted(.0.len(), "object"), described(.0))]
    Refused(Vec<Problem>),
    #[error("the trial failed, and the old policy stayed in force; {0}")]
    Trial(Box<Failure>),
    #[error("timed out after {}; still pending:\n{}", humantime::format_duration(*.0), indented(.1))]
    TimedOut(Duration, Vec<String>),
    #[error("cannot run {0}: {1}\nhelp: install {0} and put it on the PATH")]
    NoTool(Tool, io::Error),
    #[error("helm failed:\n{}", indented(std::slice::from_ref(.0)))]
    Helm(String),
    #[error("kpt failed:\n{}", indented(.0))]
    Kpt(Vec<String>),
    #[error("interrupted; running this again is safe")]
    Interrupted,
    #[error("another apply began a trial of the same policy")]
    Overtaken,
    #[error("someone else changed {} during this deploy\nhelp: find out who else applies it; running this again is safe", named(.0))]
    Changed(Vec<LiveId>),
    /// Someone else was in the way before anything had ended, so the run can start again.
    #[error("{0}")]
    Contested(Box<Failure>),
    #[error("no order of writes puts {} in force\nhelp: check the depends-on annotations, or give --direct", named(.0))]
    Stuck(Vec<LiveId>),
    #[error("{}: the package is stored, but the cluster does not enforce it:\n{}", RuleId::NotEnforced, described(.0))]
    NotEnforced(Vec<Problem>),
}

impl From<WaitError> for Failure {
    fn from(error: WaitError) -> Self {
        match error {
            WaitError::Api(error) => Self::Api(error),
            WaitError::Refused(problems) => Self::Refused(problems),
            WaitError::TimedOut(time, pending) => Self::TimedOut(time, pending),
        }
    }
}

fn named(ids: &[LiveId]) -> String {
    printable(&listing(ids, "and")).into_owned()
}

fn help_line(help: Option<&str>) -> String {
    help.map(|help| format!("\nhelp: {help}")).unwrap_or_default()
}

/// Each problem, and then each help once.
fn described(problems: &[Problem]) -> String {
    let texts: Vec<_> =
        problems.iter().map(|found| format!("{}: {}", found.subject, found.text)).collect();
    let helps: indexmap::IndexSet<_> = problems.iter().map(|found| found.help.as_deref()).collect();
    helps.into_iter().fold(indented(&texts), |text, help| text + &help_line(help))
}

fn indented(texts: &[String]) -> String {
    let lines = texts.iter().map(|text| {
        format!("  {}", text.lines().map(printable).collect::<Vec<_>>().join("\n    "))
    });
    lines.collect::<Vec<_>>().join("\n")
}
