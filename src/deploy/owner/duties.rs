//! What every owner of objects answers.

use async_trait::async_trait;
use serde_json::Value;

use crate::applier::Controller;
use crate::change::{Problem, Snapshot};
use crate::cluster::{ApiError, Cause, Session, Tool, Waiter};
use crate::deploy::Failure;
use crate::deploy::item::Items;
use crate::gatekeeper::Class;
use crate::krm::ownership::KPT_KEEP;
use crate::live::{self, ApiKind, LiveId};

/// What an owner has to add to a `diff`.
#[derive(Default)]
pub struct Remarks {
    pub warnings: Vec<(LiveId, String)>,
    pub unconfirmed: Vec<String>,
    /// Where removals were not looked for, and why.
    pub unsought: Vec<String>,
}

#[async_trait(?Send)]
pub trait Owner {
    /// The program that sends the rest and prunes. `None` where gatefold does that itself.
    fn tool(&self) -> Option<Tool> {
        None
    }

    /// The controller that sends everything and prunes, so that gatefold only reads.
    fn controller(&self) -> Option<&'static dyn Controller> {
        None
    }

    /// Who prunes unasked, and deletes a holder whatever is in it. `None` where gatefold prunes.
    fn pruner(&self) -> Option<String> {
        let controller = self.controller().map(|it| it.name().to_owned());
        controller.or_else(|| self.tool().map(|tool| tool.to_string()))
    }

    /// Whether an object that goes through the tool stops at a field that someone else has set.
    fn stops_at_conflicts(&self) -> bool {
        false
    }

    /// The annotations with which it is told to keep an object, the usual one first.
    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &[KPT_KEEP[0], KPT_KEEP[1], crate::krm::helm::KEEP]
    }

    /// Why it does not prune this member.
    fn why_kept(&self, object: &Value) -> Option<String> {
        let mut all = self.keep_annotations().iter();
        let (key, _) = all.find(|(key, value)| live::annotation(object, key) == Some(value))?;
        Some(format!("it is annotated with {key}"))
    }

    /// The namespace of its record.
    fn home(&self) -> Option<&str> {
        None
    }

    /// Whether it makes this namespace itself, if that is missing.
    fn creates_namespace(&self, _name: &str) -> bool {
        false
    }

    /// Moves the items to the namespaces that it would put them in.
    fn place(&self, _items: &mut Items) {}

    /// What its record lists and is live. It may leave out what `items` still hold.
    async fn members(&self, session: &Session<'_>, items: &Items) -> Result<Vec<Value>, ApiError>;

    /// The members, once the live policy has been read too.
    fn settle(&self, members: Vec<Value>, _items: &Items, _live: &Snapshot) -> Vec<Value> {
        members
    }

    /// `unlisted` are the kinds of policy that `live` lacks for want of a right.
    fn remarks(&self, _items: &Items, _live: &Snapshot, _unlisted: &[&ApiKind]) -> Remarks {
        Remarks::default()
    }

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

    /// Its record as the cluster holds it, if [`first`](Self::first) may write that again.
    fn live_record(&self) -> Option<&Value> {
        None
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

/// An entry of a record, which has no version.
pub(super) async fn recorded_member(
    session: &Session<'_>,
    entry: &LiveId,
) -> Result<Option<Value>, ApiError> {
    let kind = entry.kind.group_kind();
    let Some(served) = session.any_version(kind.group, kind.kind).await? else { return Ok(None) };
    let kind = ApiKind::new(served.api_version, served.kind);
    session.get(&kind.named(entry.namespace.as_deref(), &entry.name)).await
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
