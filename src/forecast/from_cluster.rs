//! The steps of a forecast for a cluster.

use super::impact::Impact;
use super::outcome::Forecast;
use super::policies::{LivePolicy, Reading};
use super::replayed;
use crate::change::effect::{Gaps, Parsed, Scope, Shift, Side};
use crate::change::weakenings;
use crate::cluster::Session;
use crate::deploy::{Failure, Gatekeepers, Options, Plan, diff};
use crate::engine::judge::Venue;
use crate::gatekeeper::code::Engine;

/// `on_shift` hears of each verdict that changes, so that none has to be kept.
pub async fn from_cluster(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    on_shift: &mut dyn FnMut(Shift),
) -> Result<Forecast, Failure> {
    let diff = diff(session, plan, options).await?;
    let (changes, mut gaps) = (&diff.changes, Gaps::default());
    for id in &diff.unreadable {
        gaps.of_object(None, id, "you may not read it, so whether it would change is not known");
    }
    let (mut judged, mut unsafe_changes) = (0, Vec::new());
    if Scope::may_matter(changes) || !diff.problems.is_empty() {
        let live = LivePolicy::read(session, Reading::Settled, &mut gaps).await?;
        unsafe_changes = replayed::unsafe_changes(plan, &diff, &live.objects).unwrap_or_default();
        let parsed = Parsed::new([live.after(&[]), live.after(changes)], &mut gaps);
        let objects = parsed.objects();
        let mut sides = objects.each_ref().map(|objects| {
            Side::new(objects, plan.gatekeeper_namespace(), Venue::Cluster, Engine::Cel)
        });
        sides.iter_mut().for_each(|side| live.complete(side));
        let Gatekeepers { before, after, .. } = Gatekeepers::read(session, plan).await;
        (sides[0].policies.versions, sides[1].policies.versions) = (before, after);
        let scope = Scope::new(changes, &mut sides);
        judged = Impact { session, changes, gaps: &mut gaps, on_shift }
            .judge(&scope, &mut sides)
            .await?;
    }
    Ok(Forecast {
        weakenings: weakenings(changes),
        diff,
        unsafe_changes,
        judged,
        gaps: gaps.into_list(),
        ..Forecast::default()
    })
}
