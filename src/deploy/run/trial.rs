//! Changes a live template with no gap in enforcement.
//!
//! Its CRD prunes stored constraints by its current schema, so template and constraints have no safe
//! order. The new ones are therefore first put in force under a temporary kind. Only then are the
//! real constraints paused and the real template changed. Sending a constraint ends its pause.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::failure::Problem;
use super::fields::HELPER;
use super::item::{Item, Items, is_same_template};
use super::live::{self, LiveId, same};
use super::other_trials::{DeadTrials, HEARTBEAT_INTERVAL};
use super::session::{Retry, concurrently, try_concurrently};
use super::trial_objects::{self, HEARTBEAT, RunId};
use super::wait::{ADMISSION_POLICY_DELAY, Awaited, Waiter};
use super::{
    ApiError, Cause, Event, Failure, Request, Session, Waiting, pause, schema_change, send,
};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;

/// How long an error in a constraint's status may take to clear by itself.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// One template on trial. It holds all that is needed to end the trial if the deploy is cut short.
struct Case {
    real: Value,
    template: Value,
    /// The package's constraints of the kind.
    constraints: Vec<Value>,
    /// The live constraints that this run pauses.
    paused: Vec<LiveId>,
    /// The live constraints that are paused and are to be pruned.
    doomed: RefCell<Vec<Value>>,
    has_new_schema: bool,
    /// Whether the real template may have been sent.
    is_committed: Cell<bool>,
}

pub struct Trial<'t> {
    session: &'t Session<'t>,
    waiter: &'t Waiter<'t>,
    run: RunId,
    cases: RefCell<Vec<Rc<Case>>>,
}

impl<'t> Trial<'t> {
    pub fn new(session: &'t Session<'t>, waiter: &'t Waiter<'t>) -> Self {
        Self { session, waiter, run: RunId::new(), cases: RefCell::default() }
    }

    pub fn is_open(&self) -> bool {
        !self.cases.borrow().is_empty()
    }

    /// Shows other runs that this one is alive, for as long as it is polled.
    pub async fn keep_alive(&self) -> Infallible {
        loop {
            sleep(HEARTBEAT_INTERVAL).await;
            let first = self.cases.borrow().first().cloned();
            if let Some(case) = first {
                // One that is missed is followed by the next.
                let _ = tokio::time::timeout(HEARTBEAT_INTERVAL, self.beat(&case)).await;
            }
        }
    }

    async fn beat(&self, case: &Case) -> Result<Value, ApiError> {
        let patch = json!({"metadata": {"annotations": {HEARTBEAT: trial_objects::now()}}});
        let request = Request::Merge { patch: &patch, manager: HELPER };
        self.session.call(&LiveId::of(&case.template), request, Retry::All).await
    }

    /// Puts the new version of `templates` in force, and pauses the real constraints that the change
    /// would confuse. `doomed` are live constraints that are to be pruned and do not fit it.
    pub async fn begin(
        &self,
        templates: &[ObjectIx],
        items: &mut Items,
        doomed: &[Value],
        dead: &DeadTrials,
    ) -> Result<(), Failure> {
        let cases: Vec<_> =
            templates.iter().map(|&ix| Rc::new(self.case(ix, items, doomed))).collect();
        self.cases.borrow_mut().extend(cases.iter().cloned());
        templates
            .iter()
            .filter_map(|ix| items[ix].before.as_ref())
            .for_each(|live| self.waiter.learn_pods_from(live));
        self.put_in_force(&cases, dead).await.map_err(|failure| match failure {
            Failure::Overtaken => failure,
            _ => Failure::Trial(failure.into()),
        })?;
        // A run that was taken for dead has lost its trial, and must not pause anything.
        try_concurrently(&cases, |case| self.beat(case)).await?;
        for paused in self.pause(cases.iter().flat_map(|case| &case.paused)).await? {
            if let Some(item) = items.values_mut().find(|item| item.id == LiveId::of(&paused)) {
                item.live = Some(paused);
            }
        }
        if cases.iter().any(|case| !case.paused.is_empty() && trial_objects::has_cel(&case.real)) {
            sleep(ADMISSION_POLICY_DELAY).await;
        }
        cases.iter().for_each(|case| case.is_committed.set(true));
        Ok(())
    }

    /// Pauses those of `doomed` whose schema has just changed, right before they are pruned.
    /// Gatekeeper misses a deletion until it watches their kind again, and seeing the pause proves that.
    pub async fn retire<'d>(
        &self,
        doomed: impl Iterator<Item = &'d (LiveId, Value)>,
    ) -> Result<(), Failure> {
        let (cases, mut retiring) = (self.cases.borrow().clone(), Vec::new());
        for (id, constraint) in doomed.filter(|(id, _)| id.class() == Class::Constraint) {
            let case = cases.iter().find(|case| live::defined_kind(&case.real) == id.kind.kind);
            if let Some(case) = case.filter(|case| case.has_new_schema && !case.paused.contains(id))
            {
                case.doomed.borrow_mut().push(constraint.clone());
                retiring.push(id);
            }
        }
        self.pause(retiring.into_iter()).await.map(drop)
    }

    fn case(&self, ix: ObjectIx, items: &Items, doomed: &[Value]) -> Case {
        let real = items[&ix].desired.clone();
        let constraints: Vec<_> = items.values().filter(|item| item.definer == Some(ix)).collect();
        let doomed: Vec<_> = doomed
            .iter()
            .filter(|found| found["kind"] == live::defined_kind(&real))
            .cloned()
            .collect();
        // One that stays as it is has just been judged by the new code, and will be right at every moment.
        let changes = |item: &&&Item| {
            item.live.as_ref().is_some_and(|live| {
                !is_same_constraint(live, &item.desired) && !pause::is_paused(live)
            })
        };
        let paused = constraints.iter().filter(changes).map(|item| item.id.clone());
        Case {
            template: self.run.template(&real),
            paused: paused.chain(doomed.iter().map(LiveId::of)).collect(),
            constraints: constraints.iter().map(|item| item.desired.clone()).collect(),
            is_committed: Cell::new(false),
            has_new_schema: (items[&ix].before.as_ref())
                .is_some_and(|old| schema_change::is_between(old, &real)),
            real,
            doomed: doomed.into(),
        }
    }

    async fn put_in_force(&self, cases: &[Rc<Case>], dead: &DeadTrials) -> Result<(), Failure> {
        let kinds: Vec<_> = cases.iter().map(|case| live::defined_kind(&case.real)).collect();
        for (kind, case) in kinds.iter().zip(cases) {
            self.session.tell(Event::Trying { kind, as_kind: live::defined_kind(&case.template) });
        }
        let templates =
            self.create(cases.iter().map(|case| (&case.real, case.template.clone()))).await?;
        if dead.has_rival(self.session, self.run.as_str(), &kinds).await? {
            return Err(Failure::Overtaken);
        }
        self.waiter.wait(Waiting::ForTrial(Class::Template), &templates, Duration::ZERO).await?;
        let constraints = cases.iter().flat_map(|case| {
            case.constraints.iter().map(|real| (real, self.run.constraint(real, &case.template)))
        });
        let constraints = self.create(constraints).await?;
        self.waiter.wait(Waiting::ForTrial(Class::Constraint), &constraints, PATIENCE).await
    }

    /// Takes each real object with its trial copy.
    async fn create(
        &self,
        objects: impl Iterator<Item = (&Value, Value)>,
    ) -> Result<Vec<Awaited>, Failure> {
        let results = concurrently(objects, async |(real, copy)| {
            let name = Awaited::new(&LiveId::of(real), None).name;
            match send::apply(self.session, &copy, true).await {
                Ok(live) => Ok(Awaited { name, ..Awaited::written(&live) }),
                Err(error) => Err(Problem::of(name, &error)),
            }
        });
        let (mut created, mut problems) = (Vec::new(), Vec::new());
        results.await.into_iter().for_each(|result| match result {
            Ok(awaited) => created.push(awaited),
            Err(found) => problems.extend(found),
        });
        if problems.is_empty() { Ok(created) } else { Err(Failure::NotApplied(problems)) }
    }

    async fn pause<'i>(
        &self,
        ids: impl Iterator<Item = &'i LiveId>,
    ) -> Result<Vec<Value>, Failure> {
        let paused = try_concurrently(ids, async |id| match pause::pause(self.session, id).await {
            // What is stored already breaks its schema, so it is not in force.
            Err(error) if matches!(error.cause, Cause::Invalid | Cause::Mistyped) => Ok(None),
            result => result,
        });
        let paused: Vec<_> = paused.await?.into_iter().flatten().filter(pause::is_paused).collect();
        let awaited: Vec<_> = paused.iter().map(Awaited::written).collect();
        awaited.iter().for_each(|one| self.session.tell(Event::Paused(&one.id)));
        self.waiter.wait(Waiting::ForPause, &awaited, Duration::ZERO).await?;
        Ok(paused)
    }

    /// Removes the trial, once the real policy is enforced.
    pub async fn end(&self) -> Result<(), ApiError> {
        let cases = self.cases.borrow().clone();
        // The first carries the heartbeat, so it goes last.
        let (first, rest) = cases.split_at(cases.len().min(1));
        for group in [rest, first] {
            try_concurrently(group, |case| trial_objects::remove(self.session, &case.template))
                .await?;
        }
        self.cases.borrow_mut().clear();
        Ok(())
    }

    /// After a failure: leaves each real template with constraints that fit it and are not paused,
    /// and then removes its trial. Where that cannot be done, the trial stays and enforces.
    pub async fn abandon(&self) {
        let cases = self.cases.borrow().clone();
        let abandon = async |case: &Rc<Case>| {
            let settled = match case.is_committed.get() {
                true => self.go_forward(case).await,
                false => Err(Failure::Interrupted),
            };
            let settled = match settled {
                Ok(()) => Ok(()),
                Err(failure) => self.go_back(case, failure).await,
            };
            let removed = async {
                Ok::<_, Failure>(trial_objects::remove(self.session, &case.template).await?)
            };
            if settled.is_err() || removed.await.is_err() {
                let why = "it keeps the policy enforced; run this again to finish";
                self.session.tell(Event::TrialKept(&LiveId::of(&case.template), why));
            }
        };
        concurrently(&cases, abandon).await;
        self.cases.borrow_mut().clear();
    }

    async fn go_forward(&self, case: &Case) -> Result<(), Failure> {
        let session = self.session;
        // The preflight has settled whose fields these are.
        let template = send::converge(session, &case.real, None, false, true).await?;
        self.waiter
            .wait(Waiting::For(Class::Template), &[Awaited::written(&template)], Duration::ZERO)
            .await?;
        schema_change::outlast(session).await;
        let resume = async |real: &Value| {
            let attempt = async || send::converge(session, real, None, true, true).await;
            let live =
                send::outlasting(Cause::Invalid, Some(send::schema_deadline()), attempt).await?;
            Ok::<_, ApiError>(Awaited::written(&live))
        };
        let resumed = try_concurrently(&case.constraints, resume).await?;
        self.waiter.wait(Waiting::For(Class::Constraint), &resumed, PATIENCE).await?;
        let doomed = case.doomed.borrow().clone();
        try_concurrently(&doomed, |constraint| session.delete(constraint)).await?;
        Ok(())
    }

    /// Only while the real template is still the old one.
    async fn go_back(&self, case: &Case, otherwise: Failure) -> Result<(), Failure> {
        let is_new = |live: Value| is_same_template(&live, &case.real);
        if case.is_committed.get()
            && self.session.get(&LiveId::of(&case.real)).await?.is_none_or(is_new)
        {
            return Err(otherwise);
        }
        let mut resumed = Vec::new();
        for id in &case.paused {
            if self.session.get(id).await?.is_some_and(|live| pause::is_paused(&live)) {
                resumed
                    .extend(pause::unpause(self.session, id).await?.as_ref().map(Awaited::written));
            }
        }
        self.waiter.wait(Waiting::For(Class::Constraint), &resumed, PATIENCE).await
    }
}

fn is_same_constraint(live: &Value, desired: &Value) -> bool {
    let action = |constraint: &Value| {
        constraint["spec"]["enforcementAction"].as_str().unwrap_or("deny").to_owned()
    };
    action(live) == action(desired)
        && ["match", "parameters", "scopedEnforcementActions"]
            .iter()
            .all(|key| same(&live["spec"][key], &desired["spec"][key]))
}
