//! Why a call to the cluster failed, and whether waiting will fix it.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct ApiError {
    pub cause: Cause,
    /// In the server's words.
    pub message: String,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Passing(Passing),
    /// The credentials, a certificate or the address is wrong.
    Unusable,
    NotFound,
    /// A missing right, or one of the server's own admission checks.
    Forbidden,
    /// By a webhook's or an admission policy's verdict.
    Denied,
    Invalid,
    /// The stored object no longer fits its schema, so the server cannot merge into it.
    Mistyped,
    Conflicts(Vec<FieldConflict>),
    /// The object has changed since it was read.
    Outdated,
    OutOfTime,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldConflict {
    pub field: String,
    pub owner: String,
}

/// The failures that go away by themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Passing {
    #[error("cannot reach the cluster")]
    Unreachable,
    #[error("the cluster is busy")]
    Busy,
    #[error("the cluster does not know a kind yet")]
    UnknownKind,
    #[error("a Gatekeeper pod has not ingested a template yet")]
    MissingTemplate,
    #[error("a webhook is not answering yet")]
    WebhookDown,
}

impl Passing {
    /// The API server gives these no code or reason of their own, and kpt passes on only the text.
    pub fn of_admission(message: &str) -> Option<Self> {
        match message.split_once("denied the request") {
            // What follows may be a policy's own text, which can say anything further on.
            Some((_, why)) => {
                why.starts_with(": missing ConstraintTemplate").then_some(Self::MissingTemplate)
            }
            None => message.contains("failed calling webhook").then_some(Self::WebhookDown),
        }
    }

    /// Whether it says nothing about the request.
    pub fn is_on_the_way(self) -> bool {
        matches!(self, Self::Unreachable | Self::Busy)
    }
}

impl ApiError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), retry_after: None }
    }

    /// Whether there is no such object, or no such kind.
    pub fn is_absence(&self) -> bool {
        matches!(self.cause, Cause::NotFound | Cause::Passing(Passing::UnknownKind))
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = &self.message;
        match &self.cause {
            Cause::Passing(why) => write!(out, "timed out: {why}: {message}"),
            Cause::Unusable => write!(out, "cannot reach the cluster: {message}"),
            Cause::Forbidden | Cause::Denied => {
                write!(out, "the cluster denied the request: {message}")
            }
            Cause::OutOfTime => out.write_str("timed out"),
            _ => write!(out, "the cluster refuses it: {message}"),
        }
    }
}

impl std::error::Error for ApiError {}
