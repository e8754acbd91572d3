//! Keeps a real constraint from misjudging while its template changes under it.

use serde_json::{Value, json};

use super::live::{self, LiveId};
use super::update::{Update, update};
use super::{ApiError, Session};

/// An annotation on a real constraint that is in `dryrun` for a trial: the action that it had.
pub const PAUSED: &str = "gatefold/paused";

pub fn is_paused(constraint: &Value) -> bool {
    live::annotation(constraint, PAUSED).is_some()
}

/// Sets a real constraint to `dryrun`, and notes the action that it had.
pub async fn pause(session: &Session<'_>, id: &LiveId) -> Result<Option<Value>, ApiError> {
    update(session, id, |constraint| {
        let action = constraint["spec"]["enforcementAction"].as_str().unwrap_or("deny");
        let patch = json!({"metadata": {"annotations": {PAUSED: action}}, "spec": {"enforcementAction": "dryrun"}});
        (action != "dryrun").then_some(Update::Merge(patch))
    })
    .await
}

/// Gives a paused constraint its old action back.
pub async fn unpause(session: &Session<'_>, id: &LiveId) -> Result<Option<Value>, ApiError> {
    update(session, id, |constraint| {
        let action = live::annotation(&constraint, PAUSED)?;
        Some(Update::Merge(json!({"metadata": {"annotations": {PAUSED: null}}, "spec": {"enforcementAction": action}})))
    })
    .await
}
