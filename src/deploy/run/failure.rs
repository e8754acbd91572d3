//! How a deploy can end badly.

use std::time::Duration;
use std::{fmt, io};

use super::live::LiveId;
use super::{ApiError, Cause, FieldConflict, Passing, Tool};
use crate::finding::counted;
use crate::printable::printable;

/// Its text is safe to print.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}{}", printable(&.0.to_string()), help_line(help_for(.0)))]
    Api(#[from] ApiError),
    #[error("found {}, and nothing was applied:\n{}", counted(.0.len(), "problem"), described(.0))]
    Preflight(Vec<Problem>),
    #[error("cannot apply {}:\n{}", counted(.0.len(), "object"), described(.0))]
    NotApplied(Vec<Problem>),
    #[error("{} failed:\n{}", counted(.0.len(), "object"), described(&problems(.0)))]
    Refused(Vec<(LiveId, Problem)>),
    #[error("the trial failed, before any live template or constraint was changed; {0}")]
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
    #[error("another apply began a trial of the same template")]
    Overtaken,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub subject: String,
    pub text: String,
    pub help: Option<&'static str>,
}

pub const TAKE_OVER: &str =
    "put the change in the package, or give --force-conflicts to take the field over";

impl Problem {
    pub fn new(subject: impl fmt::Display, text: impl Into<String>, help: &'static str) -> Self {
        Self { subject: subject.to_string(), text: text.into(), help: Some(help) }
    }

    pub fn conflict(
        subject: impl fmt::Display,
        FieldConflict { field, owner }: &FieldConflict,
    ) -> Self {
        Self::new(
            subject,
            format!("conflict: {field} is owned by {owner:?}, with another value"),
            TAKE_OVER,
        )
    }

    pub fn of(subject: impl fmt::Display, error: &ApiError) -> Vec<Self> {
        match &error.cause {
            Cause::Conflicts(all) => all.iter().map(|one| Self::conflict(&subject, one)).collect(),
            _ => vec![Self {
                subject: subject.to_string(),
                text: error.to_string(),
                help: help_for(error),
            }],
        }
    }
}

fn help_for(error: &ApiError) -> Option<&'static str> {
    match error.cause {
        Cause::Unusable | Cause::Passing(Passing::Unreachable) => {
            Some("check --context, --kubeconfig and your credentials")
        }
        Cause::Passing(_) | Cause::OutOfTime => Some("raise --timeout; running this again is safe"),
        _ => None,
    }
}

fn help_line(help: Option<&str>) -> String {
    help.map(|help| format!("\nhelp: {help}")).unwrap_or_default()
}

fn problems(refused: &[(LiveId, Problem)]) -> Vec<Problem> {
    refused.iter().map(|(_, problem)| problem.clone()).collect()
}

/// Each problem, and then each help once.
fn described(problems: &[Problem]) -> String {
    let texts: Vec<_> =
        problems.iter().map(|found| format!("{}: {}", found.subject, found.text)).collect();
    let helps: indexmap::IndexSet<_> = problems.iter().map(|found| found.help).collect();
    helps.into_iter().fold(indented(&texts), |text, help| text + &help_line(help))
}

fn indented(texts: &[String]) -> String {
    let lines = texts.iter().map(|text| {
        format!("  {}", text.lines().map(printable).collect::<Vec<_>>().join("\n    "))
    });
    lines.collect::<Vec<_>>().join("\n")
}
