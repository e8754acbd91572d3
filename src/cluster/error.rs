//! Why a call to the cluster failed, and whether waiting will fix it.

use std::fmt;
use std::time::Duration;

use crate::change::Problem;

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
    Transient(Transient),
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
    /// A list has outlived its version. With the token to go on from, at the present one.
    Expired(String),
    OutOfTime,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldConflict {
    pub field: String,
    pub owner: String,
}

pub const TAKE_OVER: &str =
    "put the change in the package, or give --force-conflicts to take the field over";

impl FieldConflict {
    pub fn problem(&self, subject: impl fmt::Display) -> Problem {
        let Self { field, owner } = self;
        let text = format!("conflict: {field} is owned by {owner:?}, with another value");
        Problem::new(subject, text, TAKE_OVER)
    }
}

/// The failures that go away by themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Transient {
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

impl Transient {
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

    /// Whether the request may never have been looked at.
    pub fn is_of_transport(self) -> bool {
        matches!(self, Self::Unreachable | Self::Busy)
    }
}

impl ApiError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), retry_after: None }
    }

    pub fn help(&self) -> Option<&'static str> {
        match self.cause {
            Cause::Unusable | Cause::Transient(Transient::Unreachable) => {
                Some("check --context, --kubeconfig and your credentials")
            }
            Cause::Transient(_) | Cause::OutOfTime => {
                Some("raise --timeout; running this again is safe")
            }
            _ => None,
        }
    }

    pub fn problems(&self, subject: impl fmt::Display) -> Vec<Problem> {
        match &self.cause {
            Cause::Conflicts(all) => all.iter().map(|one| one.problem(&subject)).collect(),
            _ => vec![Problem {
                subject: subject.to_string(),
                text: self.to_string(),
                help: self.help().map(str::to_owned),
            }],
        }
    }

    /// Whether there is no such object, or no such kind.
    pub fn is_absence(&self) -> bool {
        matches!(self.cause, Cause::NotFound | Cause::Transient(Transient::UnknownKind))
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = &self.message;
        match &self.cause {
            Cause::Transient(why) => write!(out, "timed out: {why}: {message}"),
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
