//! What every owner of objects answers.

use async_trait::async_trait;
use serde_json::Value;

use crate::change::Problem;
use crate::cluster::{ApiError, Cause, Session, Tool, Waiter};
use crate::deploy::Failure;
use crate::deploy::item::Items;
use crate::gatekeeper::Class;
use crate::live::LiveId;

pub(super) const KPT_KEEP: [(&str, &str); 2] = [
    ("cli-utils.sigs.k8s.io/on-remove", "keep"),
    ("client.lifecycle.config.k8s.io/deletion", "detach"),
];

#[async_trait(?Send)]
pub trait Owner {
    /// The program that sends the rest and prunes. `None` where gatefold does that itself.
    fn tool(&self) -> Option<Tool> {
        None
    }

    /// Whether an object that goes through the tool stops at a field that someone else has set.
    fn stops_at_conflicts(&self) -> bool {
        false
    }

    /// The annotations with which it is told to keep an object, the usual one first.
    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &[KPT_KEEP[0], KPT_KEEP[1], crate::krm::helm::KEEP]
    }

    /// The namespace of its record.
    fn home(&self) -> Option<&str> {
        None
    }

    /// Whether it makes this namespace itself, if that is missing.
    fn creates_namespace(&self, _name: &str) -> bool {
        false
    }

    /// What its record lists and is live. It may leave out what `items` still hold.
    async fn members(&self, session: &Session<'_>, items: &Items) -> Result<Vec<Value>, ApiError>;

    /// Whether a live object has its mark, as one does that went ahead in a run that then failed.
    fn has_marked(&self, _object: &Value) -> bool {
        false
    }

    /// Marks each item as its own, and finds those that are someone else's.
    fn mark(&self, items: &mut Items) -> Vec<Problem>;

    /// What speaks against this package taking the place of `members`.
    fn check(&self, _items: &Items, _members: &[Value]) -> Vec<Problem> {
        Vec::new()
    }

    /// What has to be there before anything is sent, and is not yet. `leftovers` are still members.
    async fn first(
        &self,
        _session: &Session<'_>,
        _items: &Items,
        _leftovers: &[&LiveId],
    ) -> Result<Option<Value>, ApiError> {
        Ok(None)
    }

    /// Lets the tool apply, record and prune. Gives the policy whose content was the tool's to decide.
    async fn hand_over(
        &self,
        _session: &Session<'_>,
        _waiter: &Waiter<'_>,
        _items: &Items,
    ) -> Result<Vec<Value>, Failure> {
        Ok(Vec::new())
    }

    /// Brings the record up to date, once all is sent and pruned.
    async fn record(
        &self,
        _session: &Session<'_>,
        _items: &Items,
        _leftovers: &[&LiveId],
    ) -> Result<(), ApiError> {
        Ok(())
    }
}

/// A tool prunes what is no policy by itself, so that may be hidden from us.
pub(super) async fn former_member(
    session: &Session<'_>,
    id: &LiveId,
) -> Result<Option<Value>, ApiError> {
    match session.get(id).await {
        Err(error) if error.cause == Cause::Forbidden && id.class() == Class::Other => Ok(None),
        found => found,
    }
}
