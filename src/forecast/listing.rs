//! The live objects to judge: which kinds, and then a page at a time.

use serde_json::Value;

use super::unlisted;
use crate::change::effect::Gaps;
use crate::cluster::{ApiError, Endpoint, Event, Page, Session};
use crate::gatekeeper::Gvk;
use crate::gatekeeper::workload::Workload;
use crate::live::ApiKind;

/// With more kinds than this, progress is told only for those with more objects than this.
const FEW: usize = 20;

/// The kinds that are served and wanted. Workloads come first and Events last, since a report
/// names the first objects that it is given.
pub async fn kinds(
    session: &Session<'_>,
    may_want_group: impl Fn(&str) -> bool,
    is_wanted: impl Fn(&Endpoint, Gvk<'_>) -> bool,
    gaps: &mut Gaps,
) -> Result<Vec<ApiKind>, ApiError> {
    let mut served = Vec::new();
    session.allow(session.timeout);
    for (group, endpoints) in session.served_kinds(may_want_group).await? {
        match endpoints {
            Ok(endpoints) => served.extend(endpoints),
            Err(error) => gaps.of_kind(format!("*.{group}"), &error.to_string()),
        }
    }
    served.retain(|each| is_wanted(each, Gvk::new(&each.api_version, &each.kind)));
    let mut kinds: Vec<_> =
        served.into_iter().map(|it| ApiKind::new(it.api_version, it.kind)).collect();
    kinds.sort_by_key(|kind| match Workload::of(kind.group_kind()) {
        Some(Workload::Controller | Workload::CronJob) => 0,
        Some(Workload::Pod) => 1,
        None if kind.kind == "Event" => 3,
        None => 2,
    });
    Ok(kinds)
}

/// `judge` says how many objects of a page it has judged, and this gives their sum.
pub async fn judge_all(
    session: &Session<'_>,
    kinds: &[ApiKind],
    gaps: &mut Gaps,
    mut judge: impl AsyncFnMut(Vec<Value>, &mut Gaps) -> usize,
) -> Result<usize, ApiError> {
    let mut judged = 0;
    for kind in kinds {
        let mut done = 0;
        let listed = session.each_page(kind, async |page: Page| {
            done += judge(page.items, gaps).await;
            if done > if kinds.len() > FEW { FEW } else { 0 } {
                session.tell(Event::Judged {
                    kind: &kind.kind,
                    done,
                    total: done + page.remaining,
                });
            }
        });
        if let Err(error) = listed.await {
            unlisted::note(gaps, kind.group_kind(), error)?;
        }
        judged += done;
    }
    Ok(judged)
}
