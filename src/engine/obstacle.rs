//! Why there is no verdict.

use std::fmt;

use super::contain::EngineFailure;
use crate::gatekeeper::versions::{Feature, SET_THE_KEY};
use crate::secrets::Message;

/// Its text completes "not judged, because ...".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// Gatekeeper would not take the policy, or does not have all of it.
    Unusable(String),
    /// It used up the time or the memory that one evaluation has.
    Runaway(&'static str),
    /// It needs what only a cluster has, or what these engines lack.
    Unsupported(String),
    /// The code or the object is at fault, in words that may quote the object.
    Failed(String),
    /// Gatekeeper's versions disagree, and it is not known which one runs.
    Version(Feature),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runaway(what) => write!(out, "it takes too much {what}"),
            Self::Version(feature) => {
                write!(out, "{feature}, and the version is not known; {SET_THE_KEY}")
            }
            Self::Unusable(why) | Self::Unsupported(why) | Self::Failed(why) => out.write_str(why),
        }
    }
}

impl std::error::Error for Obstacle {}

impl From<EngineFailure> for Obstacle {
    fn from(failure: EngineFailure) -> Self {
        Self::Unsupported(failure.to_string())
    }
}

impl Obstacle {
    pub(super) fn withheld_if(self, may_quote_a_secret: bool) -> Self {
        match self {
            Self::Failed(_) if may_quote_a_secret => {
                Self::Failed(format!("it stops with an error {}", Message::WITHHELD))
            }
            other => other,
        }
    }

    pub(super) fn needs(function: &str) -> Self {
        Self::Unsupported(format!("it calls {function}, which only Gatekeeper can evaluate"))
    }
}
