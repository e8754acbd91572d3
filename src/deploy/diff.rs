//! What a deploy would change. It makes the deploy's own preflight, and stops there.

use std::collections::BTreeSet;
use std::time::Duration;

use super::item::Item;
use super::preflight::{self, Checked, Purpose};
use super::proof::{self, Claim};
use super::{Failure, Options, Plan};
use crate::change::{Action, Change, Goal, Problem, Snapshot, spec};
use crate::cluster::{Session, Waiter, estimate};
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::live::{self, LiveId};

#[derive(Default)]
pub struct Diff {
    pub changes: Vec<Change>,
    /// What has left the package and stays, each with the reason.
    pub spared: Vec<(LiveId, String)>,
    /// What the deploy would warn of.
    pub warnings: Vec<(LiveId, String)>,
    /// What could not be checked of whether the cluster would enforce the policy.
    pub unconfirmed: Vec<String>,
    /// The objects of the package that may not be read.
    pub unreadable: Vec<LiveId>,
    /// What would make the deploy fail.
    pub problems: Vec<Problem>,
}

pub async fn diff(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
) -> Result<Diff, Failure> {
    let waiter = Waiter::new(session, plan.gatekeeper_namespace());
    let Checked { items, owner, leftovers, live, goal, writes, problems, warnings, .. } =
        preflight::check(session, &waiter, plan, options, Purpose::Diff).await?;
    let copied = writes.iter().filter_map(|write| match &write.action {
        Action::Copy(_, real) => Some(real),
        _ => None,
    });
    let copied: BTreeSet<_> = copied.collect();
    let mut diff = Diff { problems, warnings, ..Diff::default() };
    for item in plan.waves().iter().flat_map(|wave| &wave.objects).map(|ix| &items[ix]) {
        let subject = item.id.to_string();
        // Someone else's field is no work without --force-conflicts, but it is a difference.
        let may_differ = item.is_changed() || diff.problems.iter().any(|it| it.subject == subject);
        if item.is_hidden {
            diff.unreadable.push(item.id.clone());
        } else if may_differ {
            // A constraint's trial is that of its template.
            let is_tried = copied.contains(&item.id)
                && !copied.contains(&LiveId::template(&item.id.kind.kind));
            let change = Change { is_tried, ..change_of(session, item, &live, &goal) };
            diff.changes.extend(change.alters(&[]).then_some(change));
        }
    }
    let unfinished = live.iter().filter(|(id, it)| !goal.concerns(id) && goal.ends(it));
    diff.changes.extend(unfinished.map(|(id, it)| Change::new(id.clone(), Some(it), None)));
    for (id, object, why_spared) in leftovers.fates(session, &items, &*owner).await? {
        let prunes = options.prunes || owner.tool().is_some();
        match why_spared.or_else(|| (!prunes).then(|| "only --prune deletes it".to_owned())) {
            Some(why) => diff.spared.push((id.clone(), why)),
            None => diff.changes.push(Change::new(id.clone(), Some(object), None)),
        }
    }
    let policy = proof::policy_of(plan, &items, &live, &[]);
    let patience = Duration::from_secs(1);
    let claim =
        Claim { policy, live: &live, changes: &diff.changes, is_data_confirmed: true, patience };
    let verdict = proof::prove(session, plan, &claim).await?;
    diff.problems.extend(verdict.problems.into_iter().map(|problem| Problem {
        text: format!("{}: {}", RuleId::NotEnforced, problem.text),
        ..problem
    }));
    diff.warnings.extend(verdict.warnings);
    diff.unconfirmed = verdict.unconfirmed;
    diff.problems.sort();
    diff.problems.dedup();
    Ok(diff)
}

fn change_of(session: &Session<'_>, item: &Item, live: &Snapshot, goal: &Goal) -> Change {
    let Some(stored) = &item.live else {
        return Change::new(item.id.clone(), None, Some(&item.desired));
    };
    let estimated = || estimate::applied(session.manager, stored, &item.desired);
    let mut after = item.dry_run.clone().unwrap_or_else(estimated);
    estimate::drop_departed(&mut after, stored, &item.desired);
    if item.class.is_gatekeepers() {
        // A deploy leaves no one else's field in the spec of a policy: it stops, or replaces it.
        let template = goal.template_of(&item.id, live).filter(|_| item.class == Class::Constraint);
        live::set(&mut after, &["spec"], spec::as_stored(stored, &item.desired, template));
        live::remove(&mut after, &["metadata", "annotations", crate::change::trial::PAUSED]);
    }
    let is_estimate = item.dry_run.is_none() && !item.class.is_gatekeepers();
    Change { is_estimate, ..Change::new(item.id.clone(), Some(stored), Some(&after)) }
}
