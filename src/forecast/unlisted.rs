//! A kind that the cluster does not list.

use crate::change::effect::Gaps;
use crate::cluster::{ApiError, Cause, Transient};

/// A cluster that has gone altogether is an error.
pub fn note(gaps: &mut Gaps, kind: impl ToString, error: ApiError) -> Result<(), ApiError> {
    match error.cause {
        Cause::Unusable | Cause::Transient(Transient::Unreachable) => return Err(error),
        Cause::Forbidden => gaps.of_kind(kind, "you may not list it"),
        _ => gaps.of_kind(kind, &format!("it could not be listed to the end: {error}")),
    }
    Ok(())
}
