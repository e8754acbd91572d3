//! Everything that is settled before anything live changes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::apply_set::ApplySet;
use super::failure::Problem;
use super::item::{self, Items, Work};
use super::leftovers::Leftovers;
use super::live::{self, ApiKind};
use super::other_trials::DeadTrials;
use super::preflight::{Preflight, Purpose};
use super::rights::Needs;
use super::survey::survey;
use super::{Failure, Session, Tool, Verb, compatibility, helm, inventory, release};
use crate::deploy::{Options, Plan};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;

pub struct Prepared {
    pub items: Items,
    pub set: Option<ApplySet>,
    pub leftovers: Leftovers,
    /// The leftover constraints that do not fit their template's new schema.
    pub unfit: Vec<Value>,
    pub dead_trials: DeadTrials,
}

/// Also gives the objects that no dry run could judge, and the problems that any user would meet.
pub async fn examine(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    purpose: Purpose,
) -> Result<(Prepared, Vec<ObjectIx>, Vec<Problem>), Failure> {
    let (mut items, mut problems) = (item::items(plan, session).await?, Vec::new());
    let mut kinds: BTreeSet<_> =
        items.values().filter_map(|item| policy_kind(&item.desired)).collect();
    let set = match &options.set {
        Some(name) => Some(ApplySet::open(session, name).await?),
        None => None,
    };
    // kpt and Helm prune the rest by themselves, so a deploy need not read it.
    let is_wanted =
        |class: Class| purpose == Purpose::Preview || class.is_policy() || class == Class::Template;
    let members = match (&set, &options.release) {
        (Some(set), _) => set.members(session).await?,
        (None, Some(release)) => {
            let last = helm::last_revision(session, release).await?;
            release::former(session, release, last, &items, is_wanted).await?
        }
        (None, None) => inventory::former(session, plan, &items, is_wanted).await?,
    };
    kinds.extend(members.iter().filter_map(policy_kind));
    let dead_trials = DeadTrials::find(session, &kinds).await?;
    if dead_trials.was_waited_for {
        // The other run may have added kinds.
        items = item::items(plan, session).await?;
    }
    let others = survey(session, &mut items, &mut problems).await?;
    let leftovers = Leftovers::new(members, plan, &items);
    let prunes = plan.prunes_policy(options);
    ApplySet::enlist(set.as_ref(), &mut items, options.force_conflicts, &mut problems);
    match &options.release {
        Some(release) => {
            release::enlist(plan, release, &mut items, options.force_conflicts, &mut problems)
        }
        None => inventory::enlist(plan, &mut items, &mut problems),
    }

    let removes_policy = !dead_trials.is_empty()
        || (prunes && leftovers.doomed().any(|(id, _)| id.class().is_policy()));
    let deferred = Preflight { session, plan, options, removes_policy, purpose }
        .check(&mut items, &mut problems)
        .await?;
    let mut unfit = Vec::new();
    for (constraint, problem) in compatibility::broken_constraints(&items, &others) {
        if prunes && leftovers.is_doomed(constraint) {
            unfit.push(constraint.clone());
        } else {
            problems.push(problem);
        }
    }
    problems.extend(compatibility::mutator_conflicts(&items, &others));
    if set.is_none() {
        let tool = if plan.is_for_helm() { Tool::Helm } else { Tool::Kpt };
        problems.extend(leftovers.check_templates(session, tool).await?);
    }
    Ok((Prepared { items, set, leftovers, unfit, dead_trials }, deferred, problems))
}

/// Fails with all the problems that can be found.
pub async fn prepare(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
) -> Result<Prepared, Failure> {
    let (prepared, deferred, mut problems) =
        examine(session, plan, options, Purpose::Deploy).await?;
    let Prepared { items, set, leftovers, .. } = &prepared;
    if let Some(set) = set {
        problems.extend(set.check(session, items).await);
    }
    let mut needs = Needs::default();
    for item in deferred.iter().map(|ix| &items[ix]) {
        needs.add(session, &item.id, &[Verb::Patch]);
        needs.add(session, &item.id, if item.live.is_none() { &[Verb::Create] } else { &[] });
        needs.add(session, &item.id, if item.class.is_policy() { &[Verb::List] } else { &[] });
    }
    let is_tried = |ix| !options.is_direct && items[&ix].is_changed_template();
    for item in items.values().filter(|item| item.live.is_some()) {
        if item.work == Work::Replace || item.definer.is_some_and(is_tried) {
            needs.add(session, &item.id, &[Verb::Update]);
        }
    }
    if items.keys().copied().any(is_tried) {
        needs.add_trial(session);
    }
    leftovers
        .doomed()
        .filter(|_| plan.prunes_policy(options))
        .for_each(|(id, _)| needs.add(session, id, &[Verb::Delete]));
    problems.extend(needs.missing(session).await);

    if problems.is_empty() {
        return Ok(prepared);
    }
    problems.sort();
    problems.dedup();
    Err(Failure::Preflight(problems))
}

/// The kind of a constraint, or the one that a template defines.
fn policy_kind(object: &Value) -> Option<String> {
    let kind = ApiKind::new(live::text(&object["apiVersion"]), live::text(&object["kind"]));
    match Class::of_kind(kind.group_kind()) {
        Class::Template => Some(live::defined_kind(object).to_owned()),
        Class::Constraint => Some(kind.kind),
        _ => None,
    }
}
