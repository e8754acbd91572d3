//! Narrows a wildcard rule, but only on a cluster that has refused it as GKE Autopilot does.

use crate::admission::{self, Narrowed, ServedResource};
use crate::change::trial;
use crate::cluster::{ApiError, Session};
use crate::deploy::Plan;
use crate::deploy::item::Item;

/// `None` if `error` is no such refusal, or the rule is not ours to rewrite.
pub async fn narrowed(
    session: &Session<'_>,
    plan: &Plan<'_>,
    item: &Item,
    error: &ApiError,
) -> Result<Option<Narrowed>, ApiError> {
    // Helm sends the chart as it is.
    if plan.is_for_helm() || !admission::is_refused_by_autopilot(&item.desired, &error.message) {
        return Ok(None);
    }
    let (mut served, mut silent) = (Vec::new(), Vec::new());
    for (group, kinds) in session.served_kinds(|_| true).await? {
        silent.extend(kinds.is_err().then(|| group.clone()));
        let lasting = kinds.into_iter().flatten().filter(|it| !trial::is_temporary_kind(&it.kind));
        served.extend(lasting.map(|kind| ServedResource {
            group: group.clone(),
            plural: kind.plural,
            subresources: kind.subresources,
        }));
    }
    let mut narrowed = admission::for_autopilot(&item.desired, &served, plan.graph);
    if let Some(Narrowed { warning, .. }) = narrowed.as_mut().filter(|_| !silent.is_empty()) {
        *warning += &format!("; nor does it see {}, whose discovery failed", silent.join(", "));
    }
    Ok(narrowed)
}
