//! Tells failures apart by their code, their reason and their causes.

use std::error::Error;
use std::io;

use http::StatusCode;
use serde_json::Value;
use tower::BoxError;

use super::{ApiError, Cause, FieldConflict, Transient};

/// A stored object that no longer fits its schema. The second is for one whose owners were forgotten.
const MISTYPED: [&str; 2] =
    ["failed to create typed live object", "failed to create manager for existing fields"];

/// `body` may also be a proxy's page of text.
pub fn of_response(code: StatusCode, body: &[u8]) -> ApiError {
    let status: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = status["message"].as_str().filter(|text| !text.is_empty());
    let message = message.map_or_else(|| code.to_string(), str::to_owned);
    let causes = status["details"]["causes"].as_array().into_iter().flatten();
    let conflicts = causes.filter(|cause| cause["reason"] == "FieldManagerConflict").map(|cause| {
        let [field, words] =
            ["field", "message"].map(|key| cause[key].as_str().unwrap_or_default());
        FieldConflict {
            field: field.to_owned(),
            owner: words.split('"').nth(1).unwrap_or(words).to_owned(),
        }
    });
    let conflicts: Vec<_> = conflicts.collect();
    // A verdict of admission, and a failure to merge, have no reason of their own: only their start.
    let is_webhooks = message.starts_with("admission webhook ");
    let is_policys = message.contains(" is forbidden: ValidatingAdmissionPolicy '");
    let cause = match (code.as_u16(), Transient::of_admission(&message)) {
        (_, Some(why)) if is_webhooks || code.is_server_error() => Cause::Transient(why),
        (403, _) if is_webhooks => Cause::Denied,
        _ if is_policys => Cause::Denied,
        _ if is_webhooks => Cause::Invalid,
        (500, _) if MISTYPED.iter().any(|start| message.starts_with(start)) => Cause::Mistyped,
        (500, _)
            if message.starts_with("failed to create ")
                || message.starts_with("failed to convert ") =>
        {
            Cause::Invalid
        }
        (401, _) => Cause::Unusable,
        (403, _) => Cause::Forbidden,
        (404, _) => Cause::NotFound,
        (409, _) if conflicts.is_empty() => Cause::Outdated,
        (409, _) => Cause::Conflicts(conflicts),
        (410, _) => {
            let token = status["metadata"]["continue"].as_str().filter(|token| !token.is_empty());
            token.map_or(Cause::Invalid, |token| Cause::Expired(token.to_owned()))
        }
        (408 | 429 | 500 | 502..=504, _) => Cause::Transient(Transient::Busy),
        _ => Cause::Invalid,
    };
    ApiError::new(cause, message)
}

/// No answer came.
pub fn of_transport(error: BoxError) -> ApiError {
    let chain: Vec<_> =
        std::iter::successors(Some::<&dyn Error>(&*error), |error| (*error).source()).collect();
    // What no retry cures comes as invalid data, from rustls too, and at times inside another error.
    let is_lasting = chain.iter().any(|error| {
        let wrapped = std::iter::successors(error.downcast_ref::<io::Error>(), |error| {
            error.get_ref()?.downcast_ref()
        });
        wrapped.into_iter().any(|error| error.kind() == io::ErrorKind::InvalidData)
    });
    let cause = if is_lasting { Cause::Unusable } else { Cause::Transient(Transient::Unreachable) };
    ApiError::new(cause, chain.last().map(ToString::to_string).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(code: u16, message: &str) -> Cause {
        let body = serde_json::json!({"kind": "Status", "message": message}).to_string();
        of_response(StatusCode::from_u16(code).unwrap(), body.as_bytes()).cause
    }

    #[test]
    fn only_what_passes_is_retried_whatever_a_policy_says() {
        let denial = |why| format!("admission webhook \"v\" denied the request: {why}");
        assert_eq!(
            cause(422, &denial("missing ConstraintTemplate: x")),
            Cause::Transient(Transient::MissingTemplate)
        );
        assert_eq!(
            cause(403, &denial("[c] missing ConstraintTemplate, failed calling webhook")),
            Cause::Denied
        );
        assert_eq!(cause(500, &denial("no such action")), Cause::Invalid);
        assert_eq!(
            cause(500, "Internal error occurred: failed calling webhook \"v\""),
            Cause::Transient(Transient::WebhookDown)
        );
        assert_eq!(
            cause(500, "failed to create typed patch object (/a): unknown field"),
            Cause::Invalid
        );
        assert_eq!(
            cause(500, "failed to create typed live object (/a): expected list"),
            Cause::Mistyped
        );
        assert_eq!(
            cause(500, "failed to create manager for existing fields: failed to convert"),
            Cause::Mistyped
        );
        assert_eq!(cause(500, "etcdserver: leader changed"), Cause::Transient(Transient::Busy));
        assert_eq!(
            of_response(StatusCode::BAD_GATEWAY, b"<html>").cause,
            Cause::Transient(Transient::Busy)
        );
    }
}
