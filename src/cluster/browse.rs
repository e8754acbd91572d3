//! Reads objects that are not in the plan: which kinds there are, and each kind a page at a time.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::session::{Retry, concurrently};
use super::{ApiError, Cause, Endpoint, Page, Selection, Session};
use crate::change::trial::{self, PAUSED};
use crate::gatekeeper::Gvk;
use crate::krm::GroupKind;
use crate::live::{self, ApiKind};

/// An aggregated API that is down must not hold up the rest for the whole timeout.
const DISCOVERY_TIME: Duration = Duration::from_secs(10);

impl Session<'_> {
    /// For each group that is wanted, what it serves, each kind in its first version.
    pub async fn served_kinds(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Result<Vec<Endpoint>, ApiError>)>, ApiError> {
        let served = self.retrying(Retry::Transport, async || self.api.served().await).await?;
        let groups =
            served.api_versions.iter().map(|version| Gvk::new(version, "").group.to_owned());
        let mut groups: BTreeSet<_> = groups.collect();
        groups.retain(|group| is_wanted(group));
        let of_group = async |group: &String| {
            let mut kinds = Vec::<Endpoint>::new();
            for version in self.versions(group).await? {
                for served in self.endpoints(&version).await?.iter() {
                    if kinds.iter().all(|known| known.kind != served.kind) {
                        kinds.push(served.clone());
                    }
                }
            }
            Ok(kinds)
        };
        let in_time = async |group| {
            let silent = |_| Err(ApiError::new(Cause::OutOfTime, ""));
            timeout(DISCOVERY_TIME, of_group(group)).await.unwrap_or_else(silent)
        };
        let kinds = concurrently(&groups, in_time).await;
        Ok(groups.into_iter().zip(kinds).collect())
    }

    /// Hands over each page of a kind, if that is served. Each has the whole timeout to arrive in.
    pub async fn each_page(
        &self,
        kind: &ApiKind,
        mut take: impl AsyncFnMut(Page),
    ) -> Result<(), ApiError> {
        self.allow(self.timeout);
        let Some(endpoint) = self.served(kind).await? else { return Ok(()) };
        let mut next = None;
        loop {
            let mut page = match self.page(&endpoint, Selection::default(), next.as_deref()).await {
                // The server keeps a version for some minutes, and a long run takes more.
                Err(ApiError { cause: Cause::Expired(token), .. }) => {
                    self.page(&endpoint, Selection::default(), Some(&token)).await?
                }
                page => page?,
            };
            next = page.next.take();
            take(page).await;
            self.allow(self.timeout);
            if next.is_none() {
                return Ok(());
            }
        }
    }

    /// The policy of one kind, as it would be with no trial under way.
    pub async fn settled(&self, kind: GroupKind<'_>) -> Result<Vec<Value>, ApiError> {
        let mut objects = self.list_all(kind).await?;
        objects.retain(|each| !trial::is_temporary(each) && !live::is_being_deleted(each));
        for object in &mut objects {
            if let Some(action) = live::annotation(object, PAUSED).map(str::to_owned) {
                live::set(object, &["spec", "enforcementAction"], action);
            }
        }
        Ok(objects)
    }
}
