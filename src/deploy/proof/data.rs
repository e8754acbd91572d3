//! Waits until Gatekeeper holds as many objects of each synced kind as the cluster does.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use crate::change::trial::RunId;
use crate::change::{Snapshot, probe, synced_kinds};
use crate::cluster::{ApiError, Cause, Event, Selection, Session, Waiter};
use crate::deploy::Failure;
use crate::gatekeeper::{CONFIG, Exclusions, Process, Subject};
use crate::live::{ApiKind, LiveId};
use crate::policy::CONFIG_NAME;

/// Gatekeeper looks this often whether it has to empty and refill its data.
const REFILL_INTERVAL: Duration = Duration::from_millis(3500);
/// A request meets one pod, so the others get this much longer.
const OTHER_PODS: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(500);

/// `false` if that cannot be told. `since` is when a setting was last written.
pub async fn await_data(
    session: &Session<'_>,
    waiter: &Waiter<'_>,
    live: &Snapshot,
    run: &RunId,
    since: Option<Instant>,
) -> Result<bool, Failure> {
    if let Some(since) = since {
        sleep_until(since + REFILL_INTERVAL).await;
    }
    let Ok(configs) = session.list_all(CONFIG).await else { return Ok(false) };
    let mut configs: Vec<_> =
        configs.iter().filter(|it| Subject(it).name() == CONFIG_NAME).collect();
    configs.sort_by_key(|it| Subject(it).namespace() != waiter.namespace);
    let config = configs.first().copied();
    // Gatekeeper reads no other Config.
    let is_read = |(id, _): &(&LiveId, &Value)| {
        id.kind.group_kind() != CONFIG || config.is_some_and(|it| LiveId::of(it) == **id)
    };
    let exclusions = config.map(Exclusions::of).unwrap_or_default();
    for kind in synced_kinds(live.iter().filter(is_read)) {
        let (mut total, mut last) = (None, None);
        loop {
            let denial = session.probe(&probe::question(run)).await.err();
            let Some(done) = denial.and_then(|error| probe::count_in(&error.message, &kind)) else {
                return Ok(false);
            };
            // Objects come and go, so a count that stands still is compared with a new list.
            if total.is_none() || last == Some(done) {
                total = count(session, &kind, &exclusions).await?;
            }
            let Some(total) = total else { return Ok(false) };
            if last.replace(done) != Some(done) {
                session.tell(Event::Synced { kind: &kind.kind, done, total });
            }
            if done >= total {
                break;
            } else if session.time_left().is_zero() {
                let reason = format!(
                    "{}: Gatekeeper has synced {done} of {total}; check that it may list and watch them",
                    kind.kind
                );
                return Err(Failure::TimedOut(session.timeout, vec![reason]));
            }
            sleep(INTERVAL).await;
        }
    }
    sleep(OTHER_PODS).await;
    Ok(true)
}

/// `None` if the kind may not be listed.
async fn count(
    session: &Session<'_>,
    kind: &ApiKind,
    exclusions: &Exclusions<'_>,
) -> Result<Option<usize>, ApiError> {
    let Some(endpoint) = session.served(kind).await? else { return Ok(Some(0)) };
    let (mut total, mut next) = (0, None);
    loop {
        let page = match session.page(&endpoint, Selection::default(), next.as_deref()).await {
            Err(error) if error.cause == Cause::Forbidden => return Ok(None),
            page => page?,
        };
        let is_synced = |object: &&Value| {
            let subject = Subject(object);
            let namespace =
                if subject.is_namespace() { subject.name() } else { subject.namespace() };
            !exclusions.excludes(Process::Sync, namespace) && !crate::live::is_being_deleted(object)
        };
        total += page.items.iter().filter(is_synced).count();
        next = page.next;
        if next.is_none() {
            return Ok(Some(total));
        }
    }
}
