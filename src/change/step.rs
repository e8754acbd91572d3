//! What comes next in a change.

use std::fmt;

use serde_json::Value;

use super::snapshot::Lag;
use crate::gatekeeper::Class;
use crate::live::LiveId;

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// They do not depend on each other.
    Write(Phase, Vec<Write>),
    /// Until these are in force.
    Wait(Waiting, Vec<LiveId>),
    WaitOut(Lag),
    /// Until the probe shows that the synced data has arrived.
    AwaitData,
    Done,
    /// No order gets these objects in force.
    Stuck(Vec<LiveId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    /// What the new policy needs is added beside what the old needs.
    Grow,
    /// The new policy comes into force beside the old.
    Trial,
    /// A constraint that denies the change itself gives way.
    Unblock,
    /// The old policy ends, and the real objects become the new.
    Switch,
    /// The copies go, and then what only the old policy needed.
    Shrink,
}

impl Phase {
    /// Whether it can end some of the old policy.
    pub fn breaks(self) -> bool {
        self > Self::Trial
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub id: LiveId,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The object as the goal has it.
    Apply,
    /// The same, with its whole `spec` set in one write first. That also ends a pause.
    Replace,
    /// A setting that serves both the old policy and the new.
    Widen(Value),
    /// A temporary object, and the real one that it stands for.
    Copy(Value, LiveId),
    /// A temporary object that asks Gatekeeper what it has synced.
    Probe(Value),
    Pause,
    Delete,
}

impl Write {
    pub fn new(id: &LiveId, action: Action) -> Self {
        Self { id: id.clone(), action }
    }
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
