//! Why a call failed, and whether waiting will mend it.

use std::io;

use super::Tool;
use crate::printable::printable;

/// Each text is safe to print.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("cannot run {0}: {1}\nhelp: install {0} and put it on the PATH")]
    Missing(Tool, io::Error),
    #[error(
        "{0} did not finish in time\n{1}\nhelp: check that the cluster answers, or raise --timeout; running this again is safe"
    )]
    Stalled(Tool, String),
    #[error(
        "cannot reach the cluster:\n{0}\nhelp: check --context, --kubeconfig and your credentials"
    )]
    Unreachable(String),
    #[error("the cluster denied the request:\n{0}")]
    Denied(String),
    /// One of the few failures that go away by themselves.
    #[error("timed out: {0}\n{1}")]
    Passing(Passing, String),
    #[error("{0} failed:\n{1}")]
    Other(Tool, String),
    #[error("Gatekeeper refused {0}")]
    Refused(String),
    #[error("timed out after {0}")]
    TimedOut(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Passing {
    #[error("the cluster does not know a kind yet")]
    UnknownKind,
    #[error("a Gatekeeper pod has not taken in a template yet")]
    MissingTemplate,
    #[error("a webhook is not answering yet")]
    WebhookDown,
}

const UNKNOWN_KIND: [&str; 4] = [
    "no matches for kind",
    "the server doesn't have a resource type",
    "the server could not find the requested resource",
    "could not be found in the cluster or as CRDs",
];
const UNREACHABLE: [&str; 10] = [
    "Unable to connect to the server",
    "The connection to the server",
    "connection refused",
    "no such host",
    "i/o timeout",
    "You must be logged in",
    "provide credentials",
    "context was not found",
    "no configuration has been provided",
    "no server found for cluster",
];

impl Failure {
    pub(super) fn from_output(tool: Tool, stdout: &str, stderr: &str) -> Self {
        let errors = match tool {
            Tool::Kubectl => stderr.lines().filter(|line| !is_noise(line)).collect(),
            // kpt reports each object on stdout, and on stderr only a count or a general error.
            Tool::Kpt => match stdout
                .lines()
                .filter(|line| line.contains(" failed: ") || line.ends_with(" timeout"))
                .collect()
            {
                objects if Vec::is_empty(&objects) => vec![stderr.trim()],
                objects => objects,
            },
        };
        let lasting: Vec<&str> =
            errors.iter().copied().filter(|error| passing(error).is_none()).collect();
        if let Some(passing) =
            errors.first().and_then(|error| passing(error)).filter(|_| lasting.is_empty())
        {
            return Self::Passing(passing, indented(&errors));
        }
        let mentions = |signs: &[&str]| {
            lasting.iter().any(|error| signs.iter().any(|sign| error.contains(sign)))
        };
        if mentions(&["denied", "forbidden", "Forbidden"]) {
            Self::Denied(indented(&lasting))
        } else if mentions(&UNREACHABLE) {
            Self::Unreachable(indented(&lasting))
        } else {
            Self::Other(tool, indented(&lasting))
        }
    }
}

fn passing(error: &str) -> Option<Passing> {
    if error.contains("missing ConstraintTemplate") {
        Some(Passing::MissingTemplate)
    } else if error.contains("denied the request") {
        // The rest is a policy's own text, which may say anything.
        None
    } else if error.contains("failed calling webhook") {
        Some(Passing::WebhookDown)
    } else {
        UNKNOWN_KIND.iter().any(|sign| error.contains(sign)).then_some(Passing::UnknownKind)
    }
}

fn is_noise(line: &str) -> bool {
    let is_log_line = matches!(
        line.as_bytes(),
        [b'E' | b'W' | b'I', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ', ..]
    );
    is_log_line
        || line.trim().is_empty()
        || line.starts_with("Warning:")
        || line.starts_with("ensure CRDs are installed first")
}

pub(super) fn indented(texts: &[impl AsRef<str>]) -> String {
    const LONGEST: usize = 20;
    let mut lines: Vec<_> = texts
        .iter()
        .flat_map(|text| text.as_ref().lines())
        .map(|line| format!("  {}", printable(line)))
        .collect();
    if lines.len() > LONGEST {
        let more = lines.split_off(LONGEST).len();
        lines.push(format!("  and {more} more"));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const EARLY: &str = "Error from server: admission webhook \"v\" denied the request: missing ConstraintTemplate: x\n";
    const DENIED: &str =
        "Error from server: admission webhook \"v\" denied the request: no matches for kind x\n";

    #[test]
    fn a_call_is_retried_only_if_every_error_is_a_passing_one() {
        let failure = |stderr: &str| Failure::from_output(Tool::Kubectl, "", stderr);
        assert!(matches!(
            failure(&format!("Warning: old\n{EARLY}")),
            Failure::Passing(Passing::MissingTemplate, _)
        ));
        assert!(matches!(failure(&format!("{EARLY}{DENIED}")), Failure::Denied(_)));
        assert!(matches!(
            failure("failed calling webhook \"v\": connection refused"),
            Failure::Passing(Passing::WebhookDown, _)
        ));
        assert!(matches!(
            failure("dial tcp 127.0.0.1:1: connection refused"),
            Failure::Unreachable(_)
        ));
        assert!(matches!(failure(""), Failure::Other(..)));
    }
}
