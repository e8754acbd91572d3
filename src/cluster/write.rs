//! Writes one object so that it ends up as it is sent.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::fields::{self, HELPER};
use super::session::Retry;
use super::{ApiError, Cause, FieldConflict, Request, Session};
use crate::change::trial::{self, PAUSED};
use crate::gatekeeper::Class;
use crate::live::{self, LiveId, same};

enum Update {
    Replace(Value),
    Merge(Value),
}

impl Session<'_> {
    pub async fn dry_run(
        &self,
        object: &Value,
        force: bool,
        retry: Retry,
    ) -> Result<Value, ApiError> {
        let request =
            Request::Apply { object, manager: self.manager.into(), force, is_dry_run: true };
        self.call(&LiveId::of(object), request, retry).await
    }

    pub async fn apply(&self, object: &Value, force: bool) -> Result<Value, ApiError> {
        let request =
            Request::Apply { object, manager: self.manager.into(), force, is_dry_run: false };
        self.call(&LiveId::of(object), request, Retry::All).await
    }

    /// Applies `desired` over `live`. Where the server cannot merge the two, it replaces the `spec`.
    pub async fn send(
        &self,
        desired: &Value,
        live: Option<&Value>,
        force: bool,
    ) -> Result<Value, ApiError> {
        // Adopting its fields is an update, which a constraint that breaks its schema is refused.
        let is_stuck = |error: &ApiError, live| {
            cannot_merge(error, desired, live)
                || (error.cause == Cause::Invalid
                    && LiveId::of(desired).class() == Class::Constraint
                    && fields::adopted(self.manager, live).is_some())
        };
        match self.adopt_and_apply(desired, live, force).await {
            Err(error) if live.is_some_and(|live| is_stuck(&error, live)) => {
                self.replace(desired, force).await
            }
            result => result,
        }
    }

    /// One write sets the whole `spec` and ends a pause, and it works where a type has changed. Like
    /// an apply, it takes a field from someone else only by `force`.
    pub async fn replace(&self, desired: &Value, force: bool) -> Result<Value, ApiError> {
        let change = |mut object: Value| {
            let theirs = fields::foreign(self.manager, &object).into_iter().filter(|field| {
                let wanted = field.value_in(desired);
                !force
                    && !wanted.is_null()
                    && !wanted.is_object()
                    && !same(wanted, field.value_in(&object))
            });
            let conflicts: Vec<_> = theirs
                .map(|field| FieldConflict { field: field.path(), owner: field.owner.to_owned() })
                .collect();
            if !conflicts.is_empty() {
                return Err(ApiError::new(Cause::Conflicts(conflicts), ""));
            }
            live::remove(&mut object, &["metadata", "annotations", PAUSED]);
            live::remove(&mut object, &["spec"]);
            if !desired["spec"].is_null() {
                live::set(&mut object, &["spec"], desired["spec"].clone());
            }
            Ok(Some(Update::Replace(object)))
        };
        let replaced = self.update(&LiveId::of(desired), change).await?;
        self.adopt_and_apply(desired, replaced.as_ref(), force).await
    }

    /// Sets a constraint to `dryrun`, and notes the action that it had. `None` if it is gone.
    pub async fn pause(&self, id: &LiveId) -> Result<Option<Value>, ApiError> {
        self.update(id, |constraint| Ok(trial::pausing(&constraint).map(Update::Merge))).await
    }

    /// `None` removes the annotation.
    pub async fn annotate(
        &self,
        id: &LiveId,
        key: &str,
        value: Option<&str>,
    ) -> Result<Value, ApiError> {
        let patch = json!({"metadata": {"annotations": {key: value}}});
        self.call(id, Request::Merge { patch: &patch, manager: HELPER }, Retry::All).await
    }

    async fn adopt_and_apply(
        &self,
        desired: &Value,
        live: Option<&Value>,
        force: bool,
    ) -> Result<Value, ApiError> {
        let has_earlier_owners = |object| fields::adopted(self.manager, object).is_some();
        if live.is_some_and(has_earlier_owners) {
            self.adopt(&LiveId::of(desired)).await?;
        }
        let applied = self.apply(desired, force).await?;
        if !has_earlier_owners(&applied) {
            return Ok(applied);
        }
        // Owners that showed only now, as when the object could not be read.
        self.adopt(&LiveId::of(desired)).await?;
        self.apply(desired, force).await
    }

    async fn adopt(&self, id: &LiveId) -> Result<Option<Value>, ApiError> {
        let patch = |owners| Update::Merge(json!({"metadata": {"managedFields": owners}}));
        self.update(id, |object| Ok(fields::adopted(self.manager, &object).map(patch))).await
    }

    /// Reads the object and writes what `change` makes of it, again if another write came between. So
    /// a request that was held up on its way can undo nothing later. `None` if there is no such object.
    async fn update(
        &self,
        id: &LiveId,
        change: impl Fn(Value) -> Result<Option<Update>, ApiError>,
    ) -> Result<Option<Value>, ApiError> {
        loop {
            let Some(object) = self.get(id).await? else { return Ok(None) };
            let result = match change(object.clone())? {
                None => return Ok(Some(object)),
                Some(Update::Replace(object)) => {
                    let request = Request::Replace { object: &object, manager: HELPER };
                    self.call(id, request, Retry::All).await
                }
                Some(Update::Merge(mut patch)) => {
                    let version = object["metadata"]["resourceVersion"].clone();
                    live::set(&mut patch, &["metadata", "resourceVersion"], version);
                    let request = Request::Merge { patch: &patch, manager: HELPER };
                    self.call(id, request, Retry::All).await
                }
            };
            if !result.as_ref().is_err_and(|error| error.cause == Cause::Outdated) {
                return result.map(Some);
            }
        }
    }
}

/// Whether an apply of policy failed only for what is stored: a value of another type than its schema
/// now has, or a mapping that is emptied, which the server turns into a null and then refuses.
pub fn cannot_merge(error: &ApiError, desired: &Value, live: &Value) -> bool {
    fn empties(desired: &Value, live: &Value) -> bool {
        desired.as_object().zip(live.as_object()).is_some_and(|(new, old)| {
            (new.is_empty() && !old.is_empty())
                || new.iter().any(|(key, new)| empties(new, &live[key]))
        })
    }
    match (&error.cause, LiveId::of(desired).class()) {
        (Cause::Mistyped, Class::Constraint) => true,
        (Cause::Invalid, class) if class.is_gatekeepers() => {
            error.message.contains("\"null\"") && empties(&desired["spec"], &live["spec"])
        }
        _ => false,
    }
}

/// Repeats `attempt` while it is invalid, for as long as a changed schema may be on its way to the
/// API servers and the pods. No status shows when it has arrived.
pub async fn under_new_schema(
    is_new: bool,
    attempt: impl AsyncFn() -> Result<Value, ApiError>,
) -> Result<Value, ApiError> {
    let until = Instant::now() + Duration::from_secs(10);
    loop {
        match attempt().await {
            Err(error) if is_new && error.cause == Cause::Invalid && Instant::now() < until => {
                sleep(Duration::from_millis(250)).await;
            }
            result => return result,
        }
    }
}
