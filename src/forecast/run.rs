//! The steps of a forecast.

use super::gaps::{Gap, Gaps};
use super::impact::Impact;
use super::policies::{self, Side};
use super::scope::Scope;
use super::shift::Shift;
use crate::change::{Weakening, weakenings};
use crate::cluster::Session;
use crate::deploy::{Diff, Failure, diff};
use crate::deploy::{Options, Plan};
use crate::krm::Object;

pub struct Forecast {
    pub diff: Diff,
    pub weakenings: Vec<Weakening>,
    /// How many live objects were judged.
    pub judged: usize,
    pub gaps: Vec<Gap>,
}

/// `on_shift` hears of each verdict that changes, so that none has to be kept.
pub async fn forecast(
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
    let mut judged = 0;
    if Scope::may_matter(changes) || !diff.problems.is_empty() {
        let live = policies::read(session, &mut gaps).await?;
        let trees = policies::before_and_after(&live, changes, &mut gaps);
        let objects = trees.each_ref().map(|trees| {
            trees.iter().map(|tree| Object::detached(tree.document(0).root())).collect::<Vec<_>>()
        });
        let mut sides =
            objects.each_ref().map(|objects| Side::new(objects, plan.gatekeeper_namespace()));
        let scope = Scope::new(changes, &mut sides);
        judged = Impact { session, changes, gaps: &mut gaps, on_shift }
            .judge(&scope, &mut sides)
            .await?;
    }
    Ok(Forecast { weakenings: weakenings(changes), diff, judged, gaps: gaps.into_list() })
}
