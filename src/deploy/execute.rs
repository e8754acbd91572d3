//! Observes, asks what comes next, and does that. It decides nothing.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::observe::Observer;
use super::steps::{self, DeployStep, Options};
use super::{Failure, other_runs, proof};
use crate::change::trial::{self, HEARTBEAT, RunId};
use crate::change::{self, Action, Goal, Lag, Next, Phase, Problem, Snapshot, Waiting, Write};
use crate::cluster::{
    ApiError, Awaited, Cause, Event, Session, WaitError, Waiter, Written, concurrently, fields,
    under_new_schema,
};
use crate::gatekeeper::{self, Class, action};
use crate::krm::GroupKind;
use crate::live::{self, LiveId};

/// [`change::next`], unless a test has planted a fault.
pub type Decide<'d> = &'d dyn Fn(&Snapshot, &Goal) -> Next;

const MOST_TOUCHES: usize = 20;

/// What a run has done and seen. It stays true wherever the run is cut short.
#[derive(Default)]
pub struct History {
    /// Each object that a write was begun on.
    pub written: BTreeSet<LiveId>,
    /// Those of them whose last write may or may not have been made.
    unanswered: BTreeSet<LiveId>,
    /// What someone else has written since. This run writes it no more.
    pub taken: BTreeSet<LiveId>,
    /// Whether a write was begun that ends some of the old policy.
    pub has_broken: bool,
    pub has_tried: bool,
    pub is_data_confirmed: bool,
    /// How often a template was touched to have Gatekeeper try again.
    touches: usize,
    lags_since: BTreeMap<Lag, Instant>,
}

pub struct Execution<'e> {
    pub session: &'e Session<'e>,
    pub waiter: &'e Waiter<'e>,
    pub options: &'e Options,
    pub decide: Decide<'e>,
    /// The temporary object that shows other runs that this one is alive.
    pub pulse: &'e RefCell<Option<LiveId>>,
    pub observer: Observer<'e>,
    pub live: Snapshot,
    pub goal: Goal,
    /// The objects that are applied by force, since they are gatefold's own.
    pub forced: BTreeSet<LiveId>,
    /// The fields of others that the preflight has seen.
    pub shared: BTreeSet<(LiveId, String)>,
    pub history: History,
    /// Whether nothing has happened since `live` was read.
    pub is_fresh: bool,
    pub is_undoing: bool,
}

impl Execution<'_> {
    /// Goes on until the goal is reached, as the cluster shows it when read again.
    pub async fn converge(&mut self) -> Result<(), Failure> {
        loop {
            let step = (self.decide)(&self.live, &self.goal);
            let is_final = match &step {
                Next::Write(phase, _) => phase.breaks(),
                step => matches!(step, Next::Done | Next::Stuck(_)),
            };
            if is_final && !self.is_fresh {
                self.observe().await?.map_or(Ok(()), Err)?;
                continue;
            } else if is_final && !self.history.has_broken && !self.is_undoing && self.has_rival() {
                return Err(Failure::Overtaken);
            }
            match step {
                Next::Done => return Ok(()),
                Next::Stuck(ids) => return Err(Failure::Stuck(ids)),
                Next::Write(phase, writes) => self.write_all(phase, &writes).await?,
                Next::Wait(what, ids) => self.wait(what, &ids).await?,
                Next::WaitOut(lag) => self.wait_out(lag).await,
                Next::AwaitData => self.await_data().await?,
            }
        }
    }

    /// Each run looks after it has made its own copies, so of two at once at least one sees the other.
    pub fn has_rival(&self) -> bool {
        let mut runs = other_runs::runs_on(&self.live, |id| self.goal.concerns(id)).into_keys();
        runs.any(|run| run != self.goal.run && !self.goal.known_runs.contains(&run))
    }

    /// Reads the cluster again. The inner failure names what someone else has changed against the goal.
    pub async fn observe(&mut self) -> Result<Option<Failure>, ApiError> {
        let mut now = self.observer.read().await?;
        let is_unread = |id: &LiveId| {
            !id.class().is_gatekeepers() || self.observer.hidden.contains_key(&id.kind)
        };
        for (id, known) in &self.live.objects {
            match now.objects.get_mut(id) {
                None if is_unread(id) => drop(now.objects.insert(id.clone(), known.clone())),
                Some(read) if !live::was_rewritten(&known.object, &read.object) => {
                    read.is_newer_than_schema = known.is_newer_than_schema;
                    // One that is silent need not work, and is not waited for twice.
                    read.is_in_force |= known.is_in_force && trial::is_silent(&read.object);
                }
                _ => {}
            }
        }
        let ids: BTreeSet<_> = self.live.objects.keys().chain(now.objects.keys()).collect();
        let (mut changed, mut rewritten) = (Vec::new(), Vec::new());
        for id in ids.into_iter().filter(|id| !self.history.unanswered.contains(*id)) {
            let (known, read) = (self.live.get(id), now.get(id));
            let is_own_copy = known.and_then(RunId::of).as_ref() == Some(&self.goal.run);
            let is_rewritten = known.zip(read).is_none_or(|(a, b)| live::was_rewritten(a, b));
            if !is_rewritten || !(is_own_copy || self.goal.concerns(id)) {
                continue;
            }
            self.history.taken.insert(id.clone());
            rewritten.push(id.clone());
            let is_as_wanted = match self.goal.objects.get(id) {
                Some(wanted) => read.is_some_and(|read| wanted.is_met_by(id.class(), read)),
                None => read.is_none() && !is_own_copy,
            };
            changed.extend((!is_as_wanted).then(|| id.clone()));
        }
        self.history.unanswered.clear();
        (self.live.objects, self.is_fresh) = (now.objects, true);
        for id in &rewritten {
            self.live.note_template(id);
            self.live.lags.extend((id.class() == Class::Template).then_some(Lag::Schema));
        }
        self.choose_pulse();
        Ok((!changed.is_empty()).then_some(Failure::Changed(changed)))
    }

    fn choose_pulse(&self) {
        let is_own = |(id, object): &(&LiveId, &Value)| {
            trial::is_temporary(object) && self.history.written.contains(*id)
        };
        let own = self.live.iter().filter(is_own).map(|(id, _)| id);
        // A template goes last, and Gatekeeper has least to do about its annotations.
        self.pulse.replace(own.min_by_key(|id| id.class() != Class::Template).cloned());
    }

    async fn write_all(&mut self, phase: Phase, writes: &[Write]) -> Result<(), Failure> {
        let is_taken = |write: &&Write| {
            self.history.taken.contains(&write.id)
                && !self.live.get(&write.id).is_some_and(trial::is_temporary)
        };
        let taken: Vec<_> = writes.iter().filter(is_taken).map(|it| it.id.clone()).collect();
        if !taken.is_empty() {
            return Err(Failure::Changed(taken));
        }
        self.session.tell(Event::Step(&steps::heading(phase, writes, &self.live)));
        for write in writes {
            for lag in change::lags_of(write, &self.live, &self.goal) {
                self.live.lags.insert(lag);
                self.history.lags_since.insert(lag, Instant::now());
                self.history.is_data_confirmed &= lag != Lag::Sync;
            }
            self.history.written.insert(write.id.clone());
            self.history.unanswered.insert(write.id.clone());
            self.history.has_tried |= matches!(write.action, Action::Copy(..));
        }
        (self.history.has_broken, self.is_fresh) =
            (self.history.has_broken || phase.breaks(), false);
        let results = concurrently(writes, |write| self.write(write)).await;
        let mut problems = Vec::new();
        for (write, result) in writes.iter().zip(results) {
            match result {
                Ok(answer) => {
                    problems.extend(answer.as_ref().and_then(|it| self.weakened(write, it)));
                    problems.extend(answer.as_ref().and_then(|it| self.kept_by_others(write, it)));
                    self.history.unanswered.remove(&write.id);
                    change::record(write, answer, &mut self.live, &mut self.goal);
                }
                Err(_) if matches!(write.action, Action::Probe(_)) => self.goal.may_probe = false,
                Err(error)
                    if error.cause == Cause::Denied
                        && self.learns_of_a_blocker(&write.id, &error.message) => {}
                Err(error) => problems.extend(match &write.action {
                    Action::Copy(_, real) => error.problems(real),
                    _ => error.problems(&write.id),
                }),
            }
        }
        self.choose_pulse();
        if problems.is_empty() { Ok(()) } else { Err(Failure::NotApplied(problems)) }
    }

    fn learns_of_a_blocker(&mut self, denied: &LiveId, message: &str) -> bool {
        let (known, blockers) =
            (self.live.denials.len(), change::denials(message, &self.live, &self.goal));
        self.live.denials.extend(blockers.into_iter().map(|by| (by, denied.clone())));
        self.live.denials.len() > known
    }

    /// Gatekeeper's own writes for a template can be denied too, which shows in its status. Once the
    /// blocker has given way, a touch spares the wait for Gatekeeper's next try, which can take minutes.
    async fn outlasts(&mut self, id: &LiveId, refusal: &str) -> Result<bool, ApiError> {
        if self.learns_of_a_blocker(id, refusal) {
            return Ok(true);
        }
        let was_denied = self.live.denials.iter().any(|(_, denied)| denied == id);
        if !was_denied || self.history.touches >= MOST_TOUCHES {
            return Ok(false);
        }
        self.history.touches += 1;
        self.session.annotate(id, HEARTBEAT, Some(&timestamp(self.session))).await?;
        self.session.annotate(id, HEARTBEAT, None).await?;
        sleep(Duration::from_secs(1)).await;
        // What is known of it still holds the refusal.
        self.live
            .objects
            .entry(id.clone())
            .and_modify(|it| live::remove(&mut it.object, &["status"]));
        Ok(true)
    }

    /// A mutating webhook, or a field that nobody owns, can leave another action than was sent.
    fn weakened(&self, write: &Write, answer: &Value) -> Option<Problem> {
        let (id, sent) = match &write.action {
            Action::Apply | Action::Replace => {
                (&write.id, &self.goal.objects.get(&write.id)?.object)
            }
            Action::Copy(copy, real) => (real, copy),
            _ => return None,
        };
        let (live, wanted) = (action::Action::of(answer)?, action::Action::of(sent)?);
        let text =
            format!("its live enforcementAction is {live}, not {wanted}, so it is not enforced");
        let help = "set the field in the package, and find out what changes it";
        (id.class() == Class::Constraint && live != wanted && live != action::Action::Deny)
            .then(|| Problem::new(id, text, help))
    }

    /// Whoever has applied the old version since the preflight shares its fields, and keeps them live.
    fn kept_by_others(&self, Write { id, action }: &Write, answer: &Value) -> Option<Problem> {
        let is_apply = *action == Action::Apply && id.class().is_gatekeepers();
        let (wanted, manager) =
            (self.goal.objects.get(id).filter(|_| is_apply)?, self.session.manager);
        let field = fields::foreign(manager, answer).into_iter().find(|field| {
            field.keys[0] == "spec"
                && !field.value_in(answer).is_null()
                && field.value_in(&wanted.object).is_null()
                && !self.shared.contains(&(id.clone(), field.path()))
        })?;
        let text =
            format!("{} set {} during this deploy, and it stays live", field.owner, field.path());
        Some(Problem::new(id, text, "stop what else applies this object, and run this again"))
    }

    /// Gives the object as the cluster then holds it.
    async fn write(&self, Write { id, action }: &Write) -> Result<Option<Value>, ApiError> {
        let (session, before) = (self.session, self.live.get(id));
        let force = self.options.force_conflicts || self.forced.contains(id);
        let tell = |how| session.tell(Event::Wrote(how, id));
        let answer = match action {
            Action::Apply | Action::Replace => {
                let object = &self.goal.objects[id].object;
                let template = LiveId::template(&id.kind.kind);
                let is_redefined = self.history.written.contains(&template)
                    && self.live.get(&template).is_some_and(|it| it["metadata"]["generation"] != 1);
                let send = async || match action {
                    Action::Replace => session.replace(object, force).await,
                    _ => session.send(object, before, force).await,
                };
                let answer = under_new_schema(is_redefined, send).await?;
                tell(match before {
                    _ if self.is_undoing => Written::TakenBack,
                    Some(_) => Written::Changed,
                    None => Written::Created,
                });
                answer
            }
            Action::Widen(object) => {
                session.send(object, before, force).await.inspect(|_| tell(Written::Widened))?
            }
            Action::Copy(object, _) | Action::Probe(object) => self.create(action, object).await?,
            Action::Pause => return session.pause(id).await.inspect(|_| tell(Written::Paused)),
            Action::Delete => {
                let Some(object) = before else { return Ok(None) };
                self.delete(id, object).await?;
                return Ok(None);
            }
        };
        Ok(Some(answer))
    }

    async fn create(&self, action: &Action, object: &Value) -> Result<Value, ApiError> {
        if let Action::Copy(_, real) = action {
            let name = |object| match real.class() {
                Class::Template => live::defined_kind(object).to_owned(),
                _ => LiveId::of(object).to_string(),
            };
            let (real, copy) = (name(&self.goal.objects[real].object), name(object));
            self.session.tell(Event::Trying { real: &real, copy: &copy });
        }
        let mut object = object.clone();
        live::set(&mut object, &["metadata", "annotations", HEARTBEAT], timestamp(self.session));
        self.session.apply(&object, true).await
    }

    async fn delete(&self, id: &LiveId, object: &Value) -> Result<(), ApiError> {
        self.session.delete(object).await?;
        if id.class() == Class::Template && trial::is_temporary(object) {
            // The garbage collector would do it, so the right is not needed.
            let crd = json!({
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": GroupKind::CRD.kind,
                "metadata": {"name": gatekeeper::crd_name(live::defined_kind(object))},
            });
            let _ = self.session.delete(&crd).await;
        }
        let how = match trial::is_temporary(object) {
            true => Written::Removed,
            false if self.is_undoing => Written::TakenBack,
            false => Written::Pruned,
        };
        self.session.tell(Event::Wrote(how, id));
        Ok(())
    }

    async fn wait(&mut self, what: Waiting, ids: &[LiveId]) -> Result<(), Failure> {
        self.is_fresh = false;
        if let Waiting::For(class) = what {
            self.session.tell(Event::Step(&DeployStep::Await(class, ids.len())));
        }
        if ids.iter().any(|id| id.class().is_policy()) {
            self.waiter.learn_pods_anew().await;
        }
        let awaited = ids.iter().map(|id| {
            // A copy goes by the name of the real one.
            let name =
                Awaited::new(&self.live.original_of(id).unwrap_or_else(|| id.clone()), None).name;
            Awaited { name, ..Awaited::new(id, self.live.get(id)) }
        });
        let awaited: Vec<_> = awaited.collect();
        let objects: Vec<_> = ids.iter().filter_map(|id| self.live.get(id)).collect();
        let seen = tokio::select! {
            biased;
            seen = self.waiter.wait(what, &awaited) => seen,
            failure = proof::binding_is_taken(self.session, &objects) => return Err(failure),
        };
        if let Err(WaitError::Refused(problems)) = &seen {
            let mut goes_on = true;
            for problem in problems {
                let refused = awaited.iter().find(|it| it.name == problem.subject);
                goes_on &= match refused.filter(|it| it.id.class() == Class::Template) {
                    Some(refused) => self.outlasts(&refused.id, &problem.text).await?,
                    None => false,
                };
            }
            if goes_on {
                return Ok(());
            }
        }
        for (id, object) in ids.iter().zip(seen?) {
            if let Some(stored) = self.live.objects.get_mut(id) {
                stored.is_in_force = true;
                if !object.is_null() {
                    stored.object = object;
                }
            }
        }
        Ok(())
    }

    async fn wait_out(&mut self, lag: Lag) {
        let since = self.history.lags_since.get(&lag).filter(|_| lag.begins_with_the_write());
        let until = since.copied().unwrap_or_else(Instant::now) + lag.length();
        if until > Instant::now() {
            self.is_fresh = false;
            self.session.tell(Event::WaitingOut(lag));
            sleep_until(until).await;
        }
        self.live.lags.remove(&lag);
    }

    async fn await_data(&mut self) -> Result<(), Failure> {
        self.is_fresh = false;
        self.session.tell(Event::WaitingOut(Lag::Sync));
        let since = self.history.lags_since.get(&Lag::Sync).copied();
        let has_arrived =
            proof::await_data(self.session, self.waiter, &self.live, &self.goal.run, since).await?;
        (self.history.is_data_confirmed, self.goal.may_probe) = (has_arrived, has_arrived);
        if has_arrived {
            self.live.lags.remove(&Lag::Sync);
        }
        Ok(())
    }
}

pub fn timestamp(session: &Session<'_>) -> String {
    humantime::format_rfc3339_millis(session.api.now()).to_string()
}
