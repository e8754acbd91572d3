//! A deploy from end to end: the preflight, the change of policy, the rest, and the proof.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use futures::{Stream, StreamExt};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::execute::{Decide, Execution, History, timestamp};
use super::item::Items;
use super::other_runs::HEARTBEAT_INTERVAL;
use super::owner::Owner;
use super::preflight::{self, Checked};
use super::proof::{self, Claim};
use super::prune::Leftovers;
use super::{DeployStep, Failure, Options, Plan, workloads};
use crate::change;
use crate::change::trial::HEARTBEAT;
use crate::cluster::{Event, Session, Waiter, fields};
use crate::live::{LiveId, same};

/// How often a run starts again because someone else wrote what it was about to change.
const MOST_ATTEMPTS: usize = 6;
/// How long a webhook gets to answer, unless this run has installed it.
const WEBHOOK_PATIENCE: Duration = Duration::from_secs(3);

/// The first of `interruptions` ends the deploy safely, and the second at once.
pub async fn deploy(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    interruptions: impl Stream<Item = ()> + Unpin,
) -> Result<(), Failure> {
    deploy_by(&change::next, session, plan, options, interruptions).await
}

pub async fn deploy_by(
    decide: Decide<'_>,
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    mut interruptions: impl Stream<Item = ()> + Unpin,
) -> Result<(), Failure> {
    let (waiter, pulse) = (Waiter::new(session, plan.gatekeeper_namespace()), RefCell::default());
    let run = Run { session, waiter: &waiter, plan, options, decide, pulse: &pulse };
    let mut attempts = 1;
    loop {
        let result = tokio::select! {
            biased;
            result = run.attempt(&mut interruptions) => result,
            never = keep_alive(session, &pulse) => match never {},
        };
        match result {
            Err(Failure::Contested(_))
                if attempts < MOST_ATTEMPTS && !session.time_left().is_zero() =>
            {
                attempts += 1;
                session.tell(Event::Step(&"someone else is changing the same policy; start again"));
                // Both may have given way, so they come back at different times.
                let pause = async {
                    sleep(Duration::from_millis(fastrand::u64(..3000))).await;
                    Ok(())
                };
                unless_interrupted(&mut interruptions, pause).await?;
                session.forget_kinds();
            }
            result => return result,
        }
    }
}

async fn unless_interrupted<T>(
    interruptions: &mut (impl Stream<Item = ()> + Unpin),
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        Some(()) = interruptions.next() => Err(Failure::Interrupted),
        result = work => result,
    }
}

/// Shows other runs that this one is alive, for as long as it is polled.
async fn keep_alive(session: &Session<'_>, pulse: &RefCell<Option<LiveId>>) -> Infallible {
    loop {
        sleep(HEARTBEAT_INTERVAL).await;
        let Some(id) = pulse.borrow().clone() else { continue };
        // One that is missed is followed by the next.
        let _ = timeout(
            HEARTBEAT_INTERVAL,
            session.annotate(&id, HEARTBEAT, Some(&timestamp(session))),
        )
        .await;
    }
}

struct Run<'r> {
    session: &'r Session<'r>,
    waiter: &'r Waiter<'r>,
    plan: &'r Plan<'r>,
    options: &'r Options,
    decide: Decide<'r>,
    pulse: &'r RefCell<Option<LiveId>>,
}

impl Run<'_> {
    async fn attempt(
        &self,
        interruptions: &mut (impl Stream<Item = ()> + Unpin),
    ) -> Result<(), Failure> {
        let Self { session, waiter, plan, options, decide, pulse } = *self;
        let checked = preflight::before_deploy(session, waiter, plan, options);
        let Checked { items, owner, leftovers, observer, live, goal, forced, .. } =
            unless_interrupted(interruptions, checked).await?;
        let (origin, history) = (live.clone(), History::default());
        let shared = origin.iter().flat_map(|(id, object)| {
            fields::foreign(session.manager, object).into_iter().map(|it| (id.clone(), it.path()))
        });
        let mut execution = Execution {
            session,
            waiter,
            options,
            decide,
            pulse,
            observer,
            live,
            goal,
            forced,
            shared: shared.collect(),
            history,
            is_fresh: true,
            is_undoing: false,
        };
        if let Err(failure) = unless_interrupted(interruptions, execution.converge()).await {
            // kpt and Helm have no record yet of what went ahead of them.
            let recovery =
                async { Err(execution.recover(failure, &origin, owner.tool().is_some()).await) };
            return unless_interrupted(interruptions, recovery).await;
        }
        unless_interrupted(interruptions, self.finish(execution, &items, &*owner, leftovers)).await
    }

    /// What follows once the policy is in force.
    async fn finish(
        &self,
        mut execution: Execution<'_>,
        items: &Items,
        owner: &dyn Owner,
        mut leftovers: Leftovers,
    ) -> Result<(), Failure> {
        let Self { session, waiter, plan, options, .. } = *self;
        let written = execution.history.written.clone();
        let unchanged = execution.goal.objects.keys().filter(|id| !written.contains(*id)).count();
        if unchanged > 0 {
            session.tell(Event::Unchanged(unchanged));
        }
        leftovers.forget(|id| execution.goal.removals.contains(id));
        let has_new_policy = written.iter().any(|id| id.class().is_gatekeepers());
        let has_sent = workloads::send(session, plan, items, options, has_new_policy).await?;
        let handed_over = owner.hand_over(session, waiter, items).await?;
        let held: Vec<_> = handed_over.iter().map(|object| (LiveId::of(object), object)).collect();
        leftovers.forget(|id| held.iter().any(|(own, _)| own == id));
        leftovers.prune(session, items, owner, options.prunes).await?;
        owner.record(session, items, &leftovers.ids()).await?;

        // What the tool has worked out for itself is not ours to hold it to.
        let is_the_tools = |sent: &Value| {
            fields::foreign(session.manager, sent).iter().all(|field| field.keys[0] != "spec")
        };
        execution.goal.objects.retain(|id, wanted| {
            !held.iter().any(|(own, sent)| {
                own == id && !same(&sent["spec"], &wanted.object["spec"]) && is_the_tools(sent)
            })
        });
        execution.is_fresh &= !has_sent && owner.tool().is_none();
        execution.history.has_broken = true;
        execution.converge().await?;

        let has_installed = items.values().any(|it| it.is_changed() && it.is_of_the_install());
        let patience = if has_installed { session.time_left() } else { WEBHOOK_PATIENCE };
        let policy = proof::policy_of(plan, items, &execution.live, &handed_over);
        if policy.is_empty() {
            return Ok(());
        }
        session.tell(Event::Step(&DeployStep::Prove));
        let is_data_confirmed = execution.history.is_data_confirmed;
        let claim =
            Claim { policy, live: &execution.live, changes: &[], is_data_confirmed, patience };
        let verdict = proof::prove(session, plan, &claim).await?;
        verdict.warnings.iter().for_each(|(id, text)| session.tell(Event::Warning(id, text)));
        verdict.unconfirmed.iter().for_each(|what| session.tell(Event::Unconfirmed(what)));
        if verdict.problems.is_empty() {
            Ok(())
        } else {
            Err(Failure::NotEnforced(verdict.problems))
        }
    }
}
