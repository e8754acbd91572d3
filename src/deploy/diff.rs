//! What a deploy, or a controller's next sync, would change. It makes the deploy's own preflight,
//! and stops there.

use std::collections::BTreeSet;
use std::time::Duration;

use super::item::{Item, Items};
use super::owner::Remarks;
use super::preflight::{self, Checked, Purpose};
use super::proof::{self, Claim};
use super::{Failure, Options, Plan, next_sync, under_controller};
use crate::applier::{Controller, KUBECTL};
use crate::change::{Action, Change, Goal, Problem, Snapshot, spec};
use crate::cluster::fields::Manager;
use crate::cluster::{Event, Session, Waiter, estimate};
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::krm::annotations::DEPENDS_ON;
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
    /// Set if this is of that controller's next sync.
    pub controller: Option<&'static dyn Controller>,
    /// Where removals were not looked for, and why.
    pub unsought: Vec<String>,
}

pub async fn diff(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
) -> Result<Diff, Failure> {
    if let Some(controller) = under_controller::configured(session, plan, options).await? {
        return of_next_sync(session, plan, options, controller).await;
    }
    let waiter = Waiter::new(session, plan.gatekeeper_namespace());
    let checked = preflight::check(session, &waiter, plan, options, Purpose::Diff).await?;
    match under_controller::evident(plan, options, &checked.items) {
        Some(controller) => of_next_sync(session, plan, options, controller).await,
        None => report(session, plan, options, checked).await,
    }
}

async fn of_next_sync(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    controller: &'static dyn Controller,
) -> Result<Diff, Failure> {
    let name = controller.name();
    session.tell(Event::Step(&format!(
        "compare as {name} would apply it; --with kubectl compares as gatefold would"
    )));
    let session = &session.acting_as(Manager::Controller(controller));
    // A controller sends every object itself, in place, and prunes unasked.
    let plan = &Plan::new(plan.graph, plan.layout, Some(&KUBECTL));
    let origin = options.origin.clone();
    let options = &Options {
        is_direct: true,
        prunes: true,
        allows_empty: true,
        origin,
        ..Options::default()
    };
    let waiter = Waiter::new(session, plan.gatekeeper_namespace());
    let mut checked = preflight::check(session, &waiter, plan, options, Purpose::Diff).await?;
    // The others come of the order in which gatefold writes.
    checked.warnings.retain(|(id, _)| !id.class().is_policy());
    checked.warnings.extend(next_sync::warnings(controller, &checked.items));
    report(session, plan, options, checked).await
}

async fn report(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    checked: Checked<'_>,
) -> Result<Diff, Failure> {
    let Checked {
        items, owner, leftovers, observer, live, goal, writes, problems, warnings, ..
    } = checked;
    let controller = owner.controller();
    let copied = writes.iter().filter_map(|write| match &write.action {
        Action::Copy(_, real) => Some(real),
        _ => None,
    });
    let copied: BTreeSet<_> = copied.collect();
    let mut diff = Diff { problems, warnings, controller, ..Diff::default() };
    for item in plan.waves().iter().flat_map(|wave| &wave.objects).map(|ix| &items[ix]) {
        let subject = item.id.to_string();
        // Someone else's field is no work without --force-conflicts, but it is a difference.
        let may_differ = item.is_changed()
            || controller.is_some_and(|it| next_sync::undoes_a_field(it, item, &items))
            || diff.problems.iter().any(|it| it.subject == subject);
        if item.is_hidden {
            diff.unreadable.push(item.id.clone());
        } else if may_differ {
            // A constraint's trial is that of its template.
            let is_tried = copied.contains(&item.id)
                && !copied.contains(&LiveId::template(&item.id.kind.kind));
            let change =
                Change { is_tried, ..change_of(session, plan, item, (&items, &live, &goal)) };
            diff.changes.extend(change.alters(&[]).then_some(change));
        }
    }
    let unfinished =
        live.iter().filter(|(id, it)| controller.is_none() && !goal.concerns(id) && goal.ends(it));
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
    let unlisted: Vec<_> = observer.hidden.keys().collect();
    let Remarks { warnings, unconfirmed, unsought } = owner.remarks(&items, &live, &unlisted);
    diff.warnings.extend(warnings);
    diff.unconfirmed = [unconfirmed, verdict.unconfirmed].concat();
    diff.unsought = unsought;
    diff.problems.sort();
    diff.problems.dedup();
    Ok(diff)
}

fn change_of(
    session: &Session<'_>,
    plan: &Plan<'_>,
    item: &Item,
    (items, live, goal): (&Items, &Snapshot, &Goal),
) -> Change {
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
    if let Manager::Controller(controller) = session.manager {
        next_sync::settle(controller, item, items, &mut after);
        // It applies the files as they are, and no one has said that they are rendered for kpt.
        let edges = ["metadata", "annotations", DEPENDS_ON];
        if plan.graph.config.applier().controller().is_none() && live::at(stored, &edges).is_null()
        {
            live::remove(&mut after, &edges);
        }
    }
    let is_estimate = item.dry_run.is_none() && !item.class.is_gatekeepers();
    Change { is_estimate, ..Change::new(item.id.clone(), Some(stored), Some(&after)) }
}
