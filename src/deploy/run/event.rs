//! What a deploy tells while it runs.

use std::fmt;

use super::Passing;
use super::live::LiveId;
use crate::deploy::DeployStep;
use crate::finding::{counted, listing};
use crate::gatekeeper::Class;

pub enum Event<'e> {
    Step(&'e DeployStep),
    /// How many objects the preflight had to leave to the moment of sending.
    Deferred(usize),
    Sent {
        id: &'e LiveId,
        is_new: bool,
    },
    Unchanged(usize),
    Progress {
        what: Waiting,
        done: usize,
        total: usize,
    },
    /// How far `diff` has got with the live objects of a kind.
    Judged {
        kind: &'e str,
        done: usize,
        total: usize,
    },
    Retrying(Passing),
    ServerWarning(&'e LiveId, &'e str),
    /// The kinds that another run has on trial.
    OtherRun(&'e [&'e str]),
    Trying {
        kind: &'e str,
        as_kind: &'e str,
    },
    Paused(&'e LiveId),
    OutlastingSchema,
    Recovering,
    TrialRemoved(&'e LiveId),
    /// It stays, for this reason.
    TrialKept(&'e LiveId, &'e str),
    TakenBack(&'e LiveId),
    LeftBehind(&'e LiveId),
    Pruned(&'e LiveId),
    /// It has left the package and stays, for this reason.
    Spared(&'e LiveId, &'e str),
    KptWaiting(&'e [&'e str]),
    ToolSaid(&'e str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    For(Class),
    ForTrial(Class),
    ForPause,
}

impl fmt::Display for Waiting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = |class: &Class| if class.is_policy() { "enforced" } else { "ready" };
        match self {
            Self::For(class) => write!(out, "{}s {}", class.noun(), state(class)),
            Self::ForTrial(class) => write!(out, "trial {}s {}", class.noun(), state(class)),
            Self::ForPause => out.write_str("constraints paused"),
        }
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(step) => step.fmt(out),
            Self::Deferred(count) => {
                write!(
                    out,
                    "  {} can be checked only after what goes first",
                    counted(*count, "object")
                )
            }
            Self::Sent { id, is_new: true } => write!(out, "  created {id}"),
            Self::Sent { id, is_new: false } => write!(out, "  changed {id}"),
            Self::Unchanged(count) => write!(out, "  {count} unchanged"),
            Self::Progress { what, done, total } => write!(out, "  {done} of {total} {what}"),
            Self::Judged { kind, done, .. } => {
                write!(out, "  judged {} of the kind {kind}", counted(*done, "object"))
            }
            Self::Retrying(why) => write!(out, "  {why}; trying again"),
            Self::ServerWarning(id, text) => write!(out, "warning: {id}: {text}"),
            Self::OtherRun(kinds) => write!(
                out,
                "  another apply has {} on trial; waiting until it ends, or shows no sign of life",
                listing(*kinds, "and")
            ),
            Self::Trying { kind, as_kind } => write!(out, "  trying {kind} as {as_kind}"),
            Self::Paused(id) => write!(out, "  {id} is in dryrun while its trial enforces it"),
            Self::OutlastingSchema => {
                out.write_str("  waiting until the API server has dropped the old schema")
            }
            Self::Recovering => out.write_str("end the trial in a state that enforces"),
            Self::TrialRemoved(id) => write!(out, "  removed {id}"),
            Self::TrialKept(id, why) => write!(out, "warning: the trial {id} stays: {why}"),
            Self::TakenBack(id) => write!(out, "  took back {id}"),
            Self::LeftBehind(id) => {
                write!(
                    out,
                    "warning: {id} has left the package and is still live; --prune deletes it"
                )
            }
            Self::Pruned(id) => write!(out, "  pruned {id}"),
            Self::Spared(id, why) => {
                write!(out, "warning: {id} has left the package, but is not pruned: {why}")
            }
            Self::KptWaiting(names) => {
                write!(out, "  kpt is waiting for {}", listing(*names, "and"))
            }
            Self::ToolSaid(line) => write!(out, "  {line}"),
        }
    }
}
