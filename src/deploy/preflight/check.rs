//! Observes the cluster, settles the goal, and finds all that would stop a deploy.

use std::collections::BTreeSet;

use serde_json::Value;

use super::dry_run::{DryRuns, Purpose};
use super::{permissions, providers, version};
use crate::change::trial::{self, RunId};
use crate::change::{
    self, Action, Goal, Problem, Snapshot, Standing, Stored, Write, compatibility,
};
use crate::cluster::{Cause, Event, Retry, Session, Waiter, concurrently, is_up};
use crate::deploy::item::{self, Items};
use crate::deploy::observe::Observer;
use crate::deploy::other_runs::{self, Pulses};
use crate::deploy::owner::{self, Owner};
use crate::deploy::prune::Leftovers;
use crate::deploy::{DeployStep, Failure, Options, Plan, goal, substitution};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;
use crate::live::{self, ApiKind, LiveId};

pub struct Checked<'c> {
    pub items: Items,
    pub owner: Box<dyn Owner + 'c>,
    pub leftovers: Leftovers,
    pub observer: Observer<'c>,
    pub live: Snapshot,
    pub goal: Goal,
    /// The owner's own objects.
    pub forced: BTreeSet<LiveId>,
    /// Every write of the change of policy, if nothing goes wrong.
    pub writes: Vec<Write>,
    /// The objects that no dry run could judge.
    deferred: Vec<ObjectIx>,
    /// Those that any user would meet.
    pub problems: Vec<Problem>,
    /// What goes ahead all the same, and has to be said.
    pub warnings: Vec<(LiveId, String)>,
}

/// Fails with all the problems that can be found.
pub async fn before_deploy<'c>(
    session: &'c Session<'c>,
    waiter: &'c Waiter<'c>,
    plan: &'c Plan<'c>,
    options: &'c Options,
) -> Result<Checked<'c>, Failure> {
    owner::check_presence(session, plan).await?;
    session.tell(Event::Step(&DeployStep::Preflight));
    let mut checked = check(session, waiter, plan, options, Purpose::Deploy).await?;
    if !checked.deferred.is_empty() {
        session.tell(Event::Deferred(checked.deferred.len()));
    }
    let Checked { items, owner, leftovers, live, goal, forced, writes, deferred, problems, .. } =
        &mut checked;
    for id in &*forced {
        let dry_run = session.dry_run(&goal.objects[id].object, true, Retry::Transport).await;
        let error = dry_run.err().filter(|error| match error.cause {
            Cause::Denied => change::denials(&error.message, live, goal).is_empty(),
            Cause::Transient(why) => why.is_of_transport(),
            _ => true,
        });
        problems.extend(error.iter().flat_map(|error| error.problems(id)));
    }
    let mut needs = permissions::Needs::of_writes(session, writes, live);
    deferred.iter().for_each(|ix| needs.add_untried(&items[ix]));
    let is_ours_to_prune = |id: &LiveId| options.prunes || leftovers.is_stray(id);
    let pruned =
        leftovers.to_prune().filter(|(id, _)| owner.tool().is_some() || is_ours_to_prune(id));
    pruned.for_each(|(id, _)| needs.add_deletion(id));
    problems.extend(needs.missing().await);
    goal.may_probe = goal.may_probe && permissions::allow_probe(session, writes, live).await;
    if !problems.is_empty() {
        problems.sort();
        problems.dedup();
        return Err(Failure::Preflight(checked.problems));
    }
    if options.is_direct && !checked.writes.is_empty() {
        session.tell(Event::Step(&DeployStep::NoTrial));
    }
    checked.warnings.iter().for_each(|(id, text)| session.tell(Event::Warning(id, text)));
    Ok(checked)
}

/// What a run starts from.
struct Found<'f> {
    items: Items,
    owner: Box<dyn Owner + 'f>,
    members: Vec<Value>,
    observer: Observer<'f>,
    live: Snapshot,
}

/// Returns once no living run has the same policy on trial.
async fn observe<'f>(
    session: &'f Session<'f>,
    waiter: &'f Waiter<'f>,
    plan: &'f Plan<'f>,
    options: &'f Options,
) -> Result<Found<'f>, Failure> {
    let mut pulses = Pulses::default();
    loop {
        let mut items = item::items(plan, session).await?;
        let owner = owner::open(session, plan, options, &items).await?;
        owner.place(&mut items);
        let members = owner.members(session, &items).await?;
        let own = items.values().map(|item| &item.desired).chain(&members);
        let mut observer = Observer::new(session, waiter, own.clone(), owner.pruner().is_some());
        let live = observer.read().await?;
        let own: BTreeSet<_> = own.map(LiveId::of).collect();
        let is_ours =
            |id: &LiveId| own.contains(id) || live.get(id).is_some_and(|it| owner.has_marked(it));
        if !pulses.wait(session, &live, is_ours).await? {
            let members = owner.settle(members, &items, &live);
            return Ok(Found { items, owner, members, observer, live });
        }
        session.forget_kinds();
    }
}

/// Gives each item its live object, and the snapshot those that policy waits for.
async fn read_items(
    session: &Session<'_>,
    Found { items, observer, live, .. }: &mut Found<'_>,
) -> Result<Vec<Problem>, Failure> {
    let found = concurrently(items.values(), async |item| match item.class.is_gatekeepers() {
        true => Ok(live.get(&item.id).cloned()),
        false => session.get(&item.id).await,
    });
    let mut needed = BTreeSet::new();
    for (found, item) in found.await.into_iter().zip(items.values_mut()) {
        item.is_hidden = observer.hidden.contains_key(&item.id.kind)
            || found.as_ref().is_err_and(|error| error.cause == Cause::Forbidden);
        item.live = match found {
            // Applying needs no right to read, and its dry run reports a name that is invalid.
            Err(error) if matches!(error.cause, Cause::Forbidden | Cause::Invalid) => None,
            found => found?,
        };
        needed.extend(item.class.has_reports().then(|| item.id.kind.clone()));
        needed.extend(
            item.is_changed_template()
                .then(|| ApiKind::constraints(live::defined_kind(&item.desired))),
        );
    }
    let refused = observer.hidden.iter().filter(|(kind, _)| needed.contains(*kind));
    Ok(refused.flat_map(|(kind, error)| error.problems(&kind.kind)).collect())
}

pub async fn check<'c>(
    session: &'c Session<'c>,
    waiter: &'c Waiter<'c>,
    plan: &'c Plan<'c>,
    options: &'c Options,
    purpose: Purpose,
) -> Result<Checked<'c>, Failure> {
    let mut found = observe(session, waiter, plan, options).await?;
    let mut problems = read_items(session, &mut found).await?;
    let Found { mut items, owner, members, observer, mut live } = found;
    if plan.uses_inventories() || owner.controller().is_some_and(|it| it.fills_in()) {
        substitution::fill_in(session, &mut items).await?;
    }
    problems.extend(owner.check(&items, &members));
    let leftovers = Leftovers::new(session, members, &*owner, (plan, &items, &live));
    owner::keep_marks(&mut items);
    problems.extend(owner.mark(&mut items));

    let prunes = plan.prunes_policy(options);
    let is_removal =
        |id: &&LiveId| prunes && id.class().is_gatekeepers() && id.class() != Class::Template;
    let removals: BTreeSet<_> =
        leftovers.to_prune().map(|(id, _)| id).filter(is_removal).cloned().collect();
    if prunes && !options.allows_empty && leftovers.empties_the_policy(&items, &*owner) {
        let text = "it has no policy, so this would remove all that is live of it, and bring none";
        let help = "check the path and the values; to uninstall the policy, give --allow-empty";
        problems.push(Problem::new("the package", text, help));
    }

    let has_old_policy =
        live.iter().any(|(id, it)| removals.contains(id) || trial::is_temporary(it));
    let dry_runs =
        DryRuns { session, plan, options, owner: &*owner, live: &live, has_old_policy, purpose };
    let deferred = dry_runs.check(&mut items, &mut problems).await?;

    let fit = version::check(session, plan).await;
    let (lacking, unseen) = providers::check(session, plan, &removals).await;
    problems.extend(fit.problems.into_iter().chain(lacking));

    let first = owner.first(session, &items, &leftovers.ids()).await?;
    let forced = first.iter().map(LiveId::of).collect();
    let mut goal = Goal {
        objects: goal::wanted(plan, &items, first, &live),
        removals,
        run: RunId::new(),
        ended_runs: BTreeSet::new(),
        known_runs: live.iter().filter_map(|(_, object)| RunId::of(object)).collect(),
        is_direct: options.is_direct,
        may_probe: !options.is_direct,
        versions: fit.versions,
    };
    goal.ended_runs = other_runs::take_over(session, &live, &goal, &leftovers.ids());
    let others = items.values().filter(|it| !it.class.is_gatekeepers());
    let others = others.filter_map(|it| Some((it.id.clone(), it.live.as_ref()?)));
    let record = owner.live_record().map(|record| (LiveId::of(record), record));
    for (id, object) in others.chain(record).filter(|(id, _)| goal.concerns(id)) {
        let (object, is_in_force) = (object.clone(), is_up(object));
        live.objects.insert(id, Stored { object, is_in_force, is_newer_than_schema: false });
    }
    live.lags.extend(goal::earlier_lags(session, &live, &goal));

    let (now, writes) = (Standing::new(&live, &goal), change::rehearse(&live, &goal));
    let namespaces = items.values().filter(|item| item.class == Class::Namespace);
    let namespaces = namespaces.filter_map(|item| Some((item.live.as_ref()?, &item.desired)));
    let mut warnings = change::hazards(&live, &goal, namespaces);
    warnings.extend(items.values().filter_map(|it| Some((it.id.clone(), it.narrowing.clone()?))));
    warnings.extend(fit.warnings.into_iter().chain(unseen));
    problems.extend(compatibility::problems(&now));
    for (id, text) in compatibility::unread_parameters(&now) {
        match options.force_conflicts {
            true => warnings.push((id, text)),
            false if owner.controller().is_some() => {
                problems.push(Problem::new(id, text, CHANGE_IT_FIRST))
            }
            false => problems.push(Problem::new(
                id,
                text,
                format!("{CHANGE_IT_FIRST}; --force-conflicts goes ahead all the same"),
            )),
        }
    }
    problems.extend(leftovers.hidden_from_kpt(plan));
    problems.extend(left_to_kpt(&items, &writes, options));
    problems.extend(leftovers.problems_for_tool(session, &items, &*owner).await?);
    Ok(Checked {
        items,
        owner,
        leftovers,
        observer,
        live,
        goal,
        forced,
        writes,
        deferred,
        problems,
        warnings,
    })
}

const CHANGE_IT_FIRST: &str = "change or delete such a constraint first, or add it to the package";

/// Old policy must not end before policy that only kpt can send is in force.
fn left_to_kpt(items: &Items, writes: &[Write], options: &Options) -> Vec<Problem> {
    let ends_old_policy = |write: &Write| matches!(write.action, Action::Copy(..) | Action::Delete);
    let is_risky = !options.is_direct && writes.iter().any(ends_old_policy);
    let late =
        items.values().filter(|it| is_risky && it.is_left_to_kpt && it.class.is_gatekeepers());
    let text = "its apply-time mutation cannot be worked out yet, so it cannot be in force before the old policy ends";
    let help = "deploy the source of its value first, or give --direct";
    late.map(|item| Problem::new(&item.id, text, help)).collect()
}
