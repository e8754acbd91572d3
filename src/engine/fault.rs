//! What a compiler has to say, and where.

use std::ops::Range;

use crate::gatekeeper::versions::Feature;
use crate::yaml::Path;

/// A stretch of the text of one field of a template.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub field: Path,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Refused,
    /// Accepted, but it cannot do what it says.
    Ineffective,
    Unjudged,
}

#[derive(Debug)]
pub struct CodeFault<At = Spot> {
    pub at: At,
    pub verdict: Verdict,
    pub problem: String,
    pub help: String,
    /// It is no fault on a Gatekeeper that has this.
    pub until: Option<Feature>,
}

impl<At> CodeFault<At> {
    pub(super) fn refused(at: At, problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            at,
            verdict: Verdict::Refused,
            problem: problem.into(),
            help: help.into(),
            until: None,
        }
    }

    pub(super) fn ineffective(at: At, problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ineffective, ..Self::refused(at, problem, help) }
    }

    pub(super) fn unjudged(at: At, reason: impl Into<String>) -> Self {
        let help = "Gatekeeper itself will judge it when it is applied";
        Self { verdict: Verdict::Unjudged, ..Self::refused(at, reason, help) }
    }

    pub(super) fn placed<To>(self, place: impl FnOnce(At) -> To) -> CodeFault<To> {
        CodeFault {
            at: place(self.at),
            verdict: self.verdict,
            problem: self.problem,
            help: self.help,
            until: self.until,
        }
    }
}
