//! Writes one object so that it ends up as the package says.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::fields;
use super::item::{Item, Work};
use super::live::{self, LiveId};
use super::pause::{PAUSED, is_paused};
use super::session::Retry;
use super::update::{Update, update};
use super::{ApiError, Cause, Request, Session};
use crate::gatekeeper::Class;

pub async fn dry_run(
    session: &Session<'_>,
    item: &Item,
    force: bool,
    retry: Retry,
) -> Result<Value, ApiError> {
    let request = Request::Apply {
        object: &item.desired,
        manager: session.manager.into(),
        force,
        is_dry_run: true,
    };
    session.call(&item.id, request, retry).await
}

pub async fn apply(session: &Session<'_>, object: &Value, force: bool) -> Result<Value, ApiError> {
    let request =
        Request::Apply { object, manager: session.manager.into(), force, is_dry_run: false };
    session.call(&LiveId::of(object), request, Retry::All).await
}

pub async fn send(session: &Session<'_>, item: &Item, force: bool) -> Result<Value, ApiError> {
    let is_paused = item.live.as_ref().is_some_and(is_paused);
    match converge(
        session,
        &item.desired,
        item.live.as_ref(),
        item.work == Work::Replace || is_paused,
        force,
    )
    .await
    {
        Err(error) if error.cause == Cause::Mistyped && item.class == Class::Constraint => {
            converge(session, &item.desired, None, true, force).await
        }
        result => result,
    }
}

/// Applies `desired` over `live`. With `replaces`, the whole `spec` is set in one write first.
pub async fn converge(
    session: &Session<'_>,
    desired: &Value,
    live: Option<&Value>,
    replaces: bool,
    force: bool,
) -> Result<Value, ApiError> {
    let id = LiveId::of(desired);
    let replaced =
        if replaces { replace_spec(session, &id, &desired["spec"]).await? } else { None };
    if replaced
        .as_ref()
        .or(live)
        .is_some_and(|live| fields::adopted(session.manager, live).is_some())
    {
        adopt(session, &id).await?;
    }
    let applied = apply(session, desired, force).await?;
    if fields::adopted(session.manager, &applied).is_none() {
        return Ok(applied);
    }
    // Owners that showed only now, as when the object could not be read.
    adopt(session, &id).await?;
    apply(session, desired, force).await
}

/// One write sets the parameters and ends a pause, and it works where a type has changed.
pub async fn replace_spec(
    session: &Session<'_>,
    id: &LiveId,
    spec: &Value,
) -> Result<Option<Value>, ApiError> {
    update(session, id, |mut object| {
        live::remove(&mut object, &["metadata", "annotations", PAUSED]);
        live::remove(&mut object, &["spec"]);
        if !spec.is_null() {
            live::set(&mut object, &["spec"], spec.clone());
        }
        Some(Update::Replace(object))
    })
    .await
}

async fn adopt(session: &Session<'_>, id: &LiveId) -> Result<Option<Value>, ApiError> {
    let patch = |owners| Update::Merge(json!({"metadata": {"managedFields": owners}}));
    update(session, id, |object| fields::adopted(session.manager, &object).map(patch)).await
}

/// Repeats `attempt` while it fails for `cause` and it is not yet `until`. A new schema, or the end
/// of a policy, reaches the API servers and the pods with no status to show it.
pub async fn outlasting(
    cause: Cause,
    until: Option<Instant>,
    attempt: impl AsyncFn() -> Result<Value, ApiError>,
) -> Result<Value, ApiError> {
    loop {
        match attempt().await {
            Err(error)
                if error.cause == cause && until.is_some_and(|until| Instant::now() < until) =>
            {
                sleep(Duration::from_millis(250)).await;
            }
            result => return result,
        }
    }
}

/// Until when a changed schema may still be on its way.
pub fn schema_deadline() -> Instant {
    Instant::now() + Duration::from_secs(10)
}
