//! Changes to a live object that are no apply.

use serde_json::Value;

use super::fields::HELPER;
use super::live::{self, LiveId};
use super::session::Retry;
use super::{ApiError, Cause, Request, Session};

pub enum Update {
    Replace(Value),
    Merge(Value),
}

/// Reads the object and writes what `change` makes of it, again if another write came between. So a
/// request that was held up on its way can undo nothing later. `None` if there is no such object.
pub async fn update(
    session: &Session<'_>,
    id: &LiveId,
    change: impl Fn(Value) -> Option<Update>,
) -> Result<Option<Value>, ApiError> {
    loop {
        let Some(object) = session.get(id).await? else { return Ok(None) };
        let result = match change(object.clone()) {
            None => return Ok(Some(object)),
            Some(Update::Replace(object)) => {
                session
                    .call(id, Request::Replace { object: &object, manager: HELPER }, Retry::All)
                    .await
            }
            Some(Update::Merge(mut patch)) => {
                let version = object["metadata"]["resourceVersion"].clone();
                live::set(&mut patch, &["metadata", "resourceVersion"], version);
                session
                    .call(id, Request::Merge { patch: &patch, manager: HELPER }, Retry::All)
                    .await
            }
        };
        if !result.as_ref().is_err_and(|error| error.cause == Cause::Outdated) {
            return result.map(Some);
        }
    }
}
