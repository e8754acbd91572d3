//! What the work on a cluster tells while it runs.

use std::fmt;

use super::Transient;
use crate::change::{Lag, Waiting};
use crate::finding::{counted, listing};
use crate::live::LiveId;

pub enum Event<'e> {
    Step(&'e dyn fmt::Display),
    /// How many objects the preflight had to leave to the moment of sending.
    Deferred(usize),
    Wrote(Written, &'e LiveId),
    Trying {
        real: &'e str,
        copy: &'e str,
    },
    Unchanged(usize),
    Progress {
        what: Waiting,
        done: usize,
        total: usize,
    },
    WaitingOut(Lag),
    Synced {
        kind: &'e str,
        done: usize,
        total: usize,
    },
    /// How far `diff` or `audit` has got with the live objects of a kind.
    Judged {
        kind: &'e str,
        done: usize,
        total: usize,
    },
    Retrying(Transient),
    /// From the server, or our own.
    Warning(&'e LiveId, &'e str),
    /// What could not be checked, and why.
    Unconfirmed(&'e str),
    /// What another run has on trial.
    OtherRun(&'e [&'e str]),
    /// Which policy a failed run leaves in force.
    Left(&'e str),
    /// It stays, for this reason.
    TrialKept(&'e LiveId, &'e str),
    LeftBehind(&'e LiveId),
    /// It has left the package and stays, for this reason.
    Spared(&'e LiveId, &'e str),
    KptWaiting(&'e [&'e str]),
    ToolSaid(&'e str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Written {
    Created,
    Changed,
    /// A setting, to serve both the old policy and the new.
    Widened,
    Paused,
    Pruned,
    /// A temporary object.
    Removed,
    #[strum(to_string = "took back")]
    TakenBack,
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(step) => step.fmt(out),
            Self::Deferred(count) => {
                let objects = counted(*count, "object");
                write!(out, "  {objects} can be checked only after what goes first")
            }
            Self::Wrote(Written::Paused, id) => {
                write!(out, "  {id} is in dryrun, now that the new policy is in force")
            }
            Self::Wrote(how, id) => write!(out, "  {how} {id}"),
            Self::Trying { real, copy } => write!(out, "  trying {real} as {copy}"),
            Self::Unchanged(count) => write!(out, "  {count} unchanged"),
            Self::Progress { what, done, total } => write!(out, "  {done} of {total} {what}"),
            Self::WaitingOut(lag) => write!(out, "  waiting until {lag}"),
            Self::Synced { kind, done, total } => {
                write!(out, "  {done} of {total} objects of the kind {kind} synced")
            }
            Self::Judged { kind, done, .. } => {
                write!(out, "  judged {} of the kind {kind}", counted(*done, "object"))
            }
            Self::Retrying(why) => write!(out, "  {why}; trying again"),
            Self::Warning(id, text) => write!(out, "warning: {id}: {text}"),
            Self::Unconfirmed(what) => write!(out, "note: not confirmed: {what}"),
            Self::OtherRun(names) => write!(
                out,
                "  another apply has {} on trial; waiting until it ends, or shows no sign of life",
                listing(*names, "and")
            ),
            Self::Left(policy) => write!(out, "  {policy}"),
            Self::TrialKept(id, why) => write!(out, "warning: the trial {id} stays: {why}"),
            Self::LeftBehind(id) => {
                write!(
                    out,
                    "warning: {id} has left the package and is still live; --prune deletes it"
                )
            }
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
