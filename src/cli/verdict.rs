//! What becomes the exit code.

/// How a command that could use its input came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Done,
    Failed,
    /// It could not tell, and has said why.
    Undecided,
}

impl Verdict {
    pub fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Done }
    }
}
