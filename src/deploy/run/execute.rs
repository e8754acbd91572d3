//! Takes the steps of a plan, one after the other.

use std::time::Duration;

use futures::{Stream, StreamExt};
use tokio::time::{Instant, sleep};

use super::failure::Problem;
use super::item::{Item, Work};
use super::live::{self, ApiKind};
use super::prepare::{Prepared, prepare};
use super::session::{Retry, concurrently};
use super::trial::Trial;
use super::wait::{Awaited, Waiter};
use super::{
    Cause, Event, Failure, Selection, Session, Waiting, enforcement, helm, kpt, release,
    schema_change, send,
};
use crate::deploy::{DeployStep, Options, Plan, Release};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;

/// What ending a trial safely may take beyond the timeout.
const RECOVERY_TIME: Duration = Duration::from_secs(30);
/// How long the pods may go on enforcing what was deleted.
const REMOVAL_DELAY: Duration = Duration::from_secs(3);

pub async fn wait_for_templates(session: &Session<'_>, plan: &Plan<'_>) -> Result<(), Failure> {
    let templates: Vec<_> = plan.sent_of(Class::Template).collect();
    let awaited = templates.iter().map(|&ix| &plan.graph.package[ix]).map(|template| {
        Awaited::new(
            &ApiKind::new(template.api_version, template.kind()).named(None, template.name),
            None,
        )
    });
    let awaited: Vec<_> = awaited.collect();
    session.tell(Event::Step(&DeployStep::AwaitTemplates(templates)));
    let waiter = Waiter::new(session, plan.gatekeeper_namespace());
    waiter.wait(Waiting::For(Class::Template), &awaited, Duration::ZERO).await?;
    let mut live = session.list(&ApiKind::templates(), Selection::default()).await?;
    live.retain(|template| awaited.iter().any(|one| one.id.name == live::name(template)));
    if live.iter().any(schema_change::may_be_recent) {
        schema_change::outlast(session).await;
    }
    Ok(())
}

/// The first of `interruptions` ends the deploy safely, and the second at once.
pub async fn deploy(
    session: &Session<'_>,
    plan: &Plan<'_>,
    options: &Options,
    mut interruptions: impl Stream<Item = ()> + Unpin,
) -> Result<(), Failure> {
    let waiter = Waiter::new(session, plan.gatekeeper_namespace());
    loop {
        let trial = Trial::new(session, &waiter);
        let attempt = async {
            let result = tokio::select! {
                result = run(session, &waiter, &trial, plan, options) => result,
                _ = interruptions.next() => Err(Failure::Interrupted),
            };
            if trial.is_open() {
                if !matches!(result, Err(Failure::Overtaken)) {
                    session.allow(RECOVERY_TIME);
                }
                session.tell(Event::Recovering);
                tokio::select! {
                    () = trial.abandon() => {}
                    _ = interruptions.next() => return Err(Failure::Interrupted),
                }
            }
            result
        };
        let result = tokio::select! {
            result = attempt => result,
            never = trial.keep_alive() => match never {},
        };
        match result {
            // Both may have given way, so they come back at different times.
            Err(Failure::Overtaken) if !session.time_left().is_zero() => {
                sleep(Duration::from_millis(fastrand::u64(..1500))).await;
            }
            result => return result,
        }
    }
}

async fn run(
    session: &Session<'_>,
    waiter: &Waiter<'_>,
    trial: &Trial<'_>,
    plan: &Plan<'_>,
    options: &Options,
) -> Result<(), Failure> {
    if plan.uses_inventories() {
        kpt::check_presence(session).await?;
    }
    session.tell(Event::Step(&DeployStep::Preflight));
    let state = prepare(session, plan, options).await?;
    let mut run = Run { session, waiter, trial, plan, options, state, denials_pass_until: None };
    run.record_set().await?;
    for step in plan.steps(options) {
        if run.has_work(&step) {
            session.tell(Event::Step(&step));
            run.take(&step).await?;
        }
    }
    if run.state.set.is_some() && !options.prunes {
        run.state.leftovers.report(session);
    }
    run.record_set().await
}

struct Run<'r> {
    session: &'r Session<'r>,
    waiter: &'r Waiter<'r>,
    trial: &'r Trial<'r>,
    plan: &'r Plan<'r>,
    options: &'r Options,
    state: Prepared,
    denials_pass_until: Option<Instant>,
}

impl Run<'_> {
    fn changed_templates(&self, templates: &[ObjectIx]) -> Vec<ObjectIx> {
        templates.iter().copied().filter(|ix| self.state.items[ix].is_changed_template()).collect()
    }

    /// Whether this run gives a template a new schema, or touches constraints just after another did.
    fn could_meet_old_schema(&self, templates: &[ObjectIx]) -> bool {
        templates.iter().any(|&ix| {
            let template = &self.state.items[&ix];
            template.before.as_ref().is_some_and(|before| {
                schema_change::is_between(before, &template.desired)
                    || (!template.is_changed()
                        && schema_change::may_be_recent(before)
                        && self.touches_constraints_of(ix))
            })
        })
    }

    fn touches_constraints_of(&self, template: ObjectIx) -> bool {
        let Prepared { items, leftovers, .. } = &self.state;
        let kind = live::defined_kind(&items[&template].desired);
        items.values().any(|item| item.definer == Some(template) && item.is_changed())
            || leftovers.doomed().any(|(id, _)| id.kind.kind == kind)
    }

    /// The plan has these steps in case the cluster calls for them.
    fn has_work(&self, step: &DeployStep) -> bool {
        let mut doomed = self.state.leftovers.doomed();
        match step {
            DeployStep::Preflight => false,
            DeployStep::Trial(templates) | DeployStep::NoTrial(templates) => {
                !self.changed_templates(templates).is_empty()
            }
            DeployStep::PrunePolicy => doomed.any(|(id, _)| id.class().is_policy()),
            DeployStep::EndTrial => self.trial.is_open() || !self.state.dead_trials.is_empty(),
            DeployStep::Prune => self.state.leftovers.ids().next().is_some(),
            _ => true,
        }
    }

    async fn take(&mut self, step: &DeployStep) -> Result<(), Failure> {
        let session = self.session;
        match step {
            DeployStep::Preflight | DeployStep::NoTrial(_) => {}
            DeployStep::Trial(templates) => {
                let templates = self.changed_templates(templates);
                let Prepared { items, unfit, dead_trials, .. } = &mut self.state;
                self.trial.begin(&templates, items, unfit, dead_trials).await?;
            }
            DeployStep::Send(wave) => {
                let items = &self.state.items;
                let needs_it = |release: &&Release| {
                    wave.objects
                        .iter()
                        .any(|ix| items[ix].id.namespace.as_ref() == Some(&release.namespace))
                };
                if let Some(release) = self.options.release.as_ref().filter(needs_it) {
                    release::create_namespace(session, release, items).await?;
                }
                self.send(&wave.objects).await?;
            }
            DeployStep::AwaitTemplates(objects) => {
                self.wait(Class::Template, objects).await?;
                if self.could_meet_old_schema(objects) {
                    schema_change::outlast(session).await;
                }
            }
            DeployStep::AwaitNeeds(objects) => self.wait(Class::Other, objects).await?,
            DeployStep::AwaitPolicy(policy) => {
                enforcement::confirm(session, self.waiter, &self.state.items, policy).await?;
            }
            DeployStep::PrunePolicy => {
                self.trial.retire(self.state.leftovers.doomed()).await?;
                self.state.leftovers.prune_policy(session).await?;
                self.denials_pass_until = Some(Instant::now() + REMOVAL_DELAY);
            }
            DeployStep::EndTrial => {
                self.trial.end().await?;
                if !self.state.dead_trials.is_empty() {
                    self.state.dead_trials.clear(session).await?;
                    self.denials_pass_until = Some(Instant::now() + REMOVAL_DELAY);
                }
            }
            DeployStep::Kpt(inventory, objects) => {
                self.outlast_denials().await;
                kpt::apply(session, self.plan, *inventory, objects).await?;
                self.state.items.values_mut().for_each(|item| item.live = None);
            }
            DeployStep::Helm(_) => {
                let Some(release) = &self.options.release else { return Ok(()) };
                self.outlast_denials().await;
                release::create_namespace(session, release, &self.state.items).await?;
                let revision = helm::upgrade(session, release).await?;
                release::confirm(session, self.waiter, &revision).await?;
            }
            DeployStep::Prune => {
                let Prepared { items, leftovers, set, .. } = &mut self.state;
                leftovers
                    .prune_rest(session, items, set.as_ref().and_then(|set| set.namespace()))
                    .await?;
            }
        }
        Ok(())
    }

    /// kpt and Helm get one try at each object, so the pods are given their time first.
    async fn outlast_denials(&mut self) {
        if let Some(until) = self.denials_pass_until.take() {
            tokio::time::sleep_until(until).await;
        }
    }

    async fn record_set(&mut self) -> Result<(), Failure> {
        let Prepared { items, leftovers, set: Some(set), .. } = &mut self.state else {
            return Ok(());
        };
        Ok(set
            .record(self.session, items.values().map(|item| &item.id).chain(leftovers.ids()))
            .await?)
    }

    async fn wait(&self, class: Class, objects: &[ObjectIx]) -> Result<(), Failure> {
        let items = objects.iter().map(|ix| &self.state.items[ix]);
        let awaited: Vec<_> =
            items.map(|item| Awaited::new(&item.id, item.live.as_ref())).collect();
        self.waiter.wait(Waiting::For(class), &awaited, Duration::ZERO).await
    }

    async fn send(&mut self, objects: &[ObjectIx]) -> Result<(), Failure> {
        let (session, items, force) =
            (self.session, &self.state.items, self.options.force_conflicts);
        let has_new_policy =
            items.values().any(|item| item.class.is_gatekeepers() && item.is_changed());
        let has_work = |ix: &&ObjectIx| {
            items[ix].is_changed() || (has_new_policy && items[ix].work == Work::Recheck)
        };
        let (busy, schema_deadline) = (objects.iter().filter(has_work), send::schema_deadline());
        let results = concurrently(busy, async |&ix| {
            let item = &items[&ix];
            let is_redefined = item
                .definer
                .is_some_and(|ix| items[&ix].before.is_some() && items[&ix].is_redefinition());
            let (cause, until) = if is_redefined {
                (Cause::Invalid, Some(schema_deadline))
            } else {
                (Cause::Denied, self.denials_pass_until)
            };
            let attempt = async || match item.is_changed() {
                true => send::send(session, item, force).await,
                false => send::dry_run(session, item, true, Retry::All).await,
            };
            (ix, send::outlasting(cause, until, attempt).await)
        });
        let (mut problems, mut unchanged, mut settings) = (Vec::new(), objects.len(), Vec::new());
        for (ix, result) in results.await {
            let Some(item) = self.state.items.get_mut(&ix) else { continue };
            match result {
                Err(error) => problems.extend(Problem::of(&item.id, &error)),
                Ok(_) if !item.is_changed() => continue,
                Ok(live) => {
                    session.tell(Event::Sent { id: &item.id, is_new: item.before.is_none() });
                    item.live = Some(live);
                    settings.extend(is_reported_setting(item).then_some(ix));
                }
            }
            unchanged -= 1;
        }
        if unchanged > 0 {
            session.tell(Event::Unchanged(unchanged));
        }
        if !problems.is_empty() {
            return Err(Failure::NotApplied(problems));
        }
        self.wait(Class::Setting, &settings).await
    }
}

/// A Config's exemptions must be in force before what they exempt. Not every Gatekeeper reports on it.
fn is_reported_setting(item: &Item) -> bool {
    item.id.kind.kind == "Config"
        && item.class == Class::Setting
        && item
            .before
            .as_ref()
            .is_some_and(|before| !live::items(&before["status"]["byPod"]).is_empty())
}
