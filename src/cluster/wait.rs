//! Watches objects until Gatekeeper has them in force.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use futures::channel::mpsc::{self, UnboundedSender};
use futures::{StreamExt, future};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::session::Retry;
use super::{ApiError, Event, Selection, Session, Watched, pods, ready};
use crate::change::{Lag, Problem, Waiting};
use crate::finding::listing;
use crate::gatekeeper::Class;
use crate::gatekeeper::status::{Pending, Progress, Reports, Roster, relies_on_vap};
use crate::live::{self, ApiKind, LiveId};

/// How often what has no watch is looked at again: discovery, and a kind that may not be watched.
const TICK: Duration = Duration::from_millis(250);
const PODS_AGE: Duration = Duration::from_secs(2);
/// A watch that says nothing for longer than the server keeps it open has stalled.
const SILENCE: Duration = Duration::from_secs(8);
/// How long an error in the status of policy may take to clear by itself.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub enum WaitError {
    Api(ApiError),
    Refused(Vec<Problem>),
    /// With what is still pending.
    TimedOut(Duration, Vec<String>),
}

impl From<ApiError> for WaitError {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

pub struct Awaited {
    pub id: LiveId,
    /// What messages call it. A trial object goes by the name of the real one.
    pub name: String,
    /// As this run wrote or found it.
    pub known: Option<Value>,
}

impl Awaited {
    pub fn new(id: &LiveId, known: Option<&Value>) -> Self {
        let name = if id.class() == Class::Template { id.name.clone() } else { id.to_string() };
        Self { id: id.clone(), name, known: known.cloned() }
    }
}

pub struct Waiter<'w> {
    session: &'w Session<'w>,
    /// Where Gatekeeper runs.
    pub namespace: &'w str,
    roster: RefCell<Roster>,
    roster_time: RefCell<Option<Instant>>,
}

/// An object's latest state.
enum Sighting {
    NotServed,
    Absent,
    Present(Value, Box<Reports>),
}

impl Sighting {
    fn of(object: Value) -> Self {
        let reports = Reports::of(&object).into();
        Self::Present(object, reports)
    }
}

type Sightings = UnboundedSender<(usize, Sighting)>;

impl<'w> Waiter<'w> {
    pub fn new(session: &'w Session<'w>, namespace: &'w str) -> Self {
        Self { session, namespace, roster: RefCell::default(), roster_time: RefCell::default() }
    }

    /// Whether the last look showed a pod that has to report on templates.
    pub fn sees_pods(&self) -> bool {
        self.roster.borrow().pods.iter().any(|pod| pod.duties.cover(Class::Template))
    }

    /// Where pods cannot be listed, the templates name them. By the time that constraints have been
    /// admitted, more pods may have reported there than when the templates were waited for.
    pub async fn learn_pods_anew(&self) {
        if !self.sees_pods() {
            let templates = self.session.list(&ApiKind::templates(), Selection::default()).await;
            let mut roster = self.roster.borrow_mut();
            templates.iter().flatten().for_each(|template| roster.learn(&Reports::of(template)));
        }
    }

    /// Whether each of Gatekeeper's objects is in force, as it was read.
    pub async fn are_in_force(
        &self,
        objects: impl Iterator<Item = (&LiveId, &Value)>,
    ) -> Vec<bool> {
        self.progress_of(objects).await.iter().map(|each| *each == Progress::Done).collect()
    }

    /// The same, with the reason where one is not.
    pub async fn progress_of(
        &self,
        objects: impl Iterator<Item = (&LiveId, &Value)>,
    ) -> Vec<Progress> {
        let all: Vec<_> =
            objects.map(|(id, object)| (id.class(), object, Reports::of(object))).collect();
        if !all.is_empty() {
            let templates = all.iter().filter(|(class, ..)| *class == Class::Template);
            self.update_roster(templates.map(|(.., reports)| reports)).await;
        }
        all.iter().map(|(class, object, reports)| self.reported(*class, object, reports)).collect()
    }

    async fn update_roster(&self, templates: impl Iterator<Item = &Reports>) {
        if self.roster_time.borrow().is_none_or(|time| time.elapsed() > PODS_AGE)
            && !self.session.time_left().is_zero()
        {
            let pods = pods::read(self.session, self.namespace).await;
            self.roster.borrow_mut().pods = pods.unwrap_or_default();
            self.roster_time.replace(Some(Instant::now()));
        }
        templates.for_each(|reports| self.roster.borrow_mut().learn(reports));
    }

    fn reported(&self, class: Class, object: &Value, reports: &Reports) -> Progress {
        let is_served =
            || self.session.known(&ApiKind::constraints(live::defined_kind(object))).is_some();
        match reports.progress(class, &self.roster.borrow()) {
            Progress::Done if class == Class::Template && !is_served() => {
                Progress::Pending(Pending::NoCrd)
            }
            progress => progress,
        }
    }

    /// Returns each object as it was last seen.
    pub async fn wait(&self, what: Waiting, awaited: &[Awaited]) -> Result<Vec<Value>, WaitError> {
        let Some(first) = awaited.first() else { return Ok(Vec::new()) };
        // Two mutators that change together can disagree on the way.
        let patience = if first.id.class().is_policy() { PATIENCE } else { Duration::ZERO };
        let mut latest: Vec<_> =
            awaited.iter().map(|one| one.known.clone().map(Sighting::of)).collect();
        let progress = self.judge(what, awaited, &latest).await?;
        let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (at, one) in
            awaited.iter().enumerate().filter(|(at, _)| progress[*at] != Progress::Done)
        {
            groups
                .entry((&one.id.kind, one.id.namespace.as_deref()))
                .or_default()
                .insert(&*one.id.name, at);
        }
        // Templates teach us of pods, and what looks done now may then lack their report.
        if !groups.is_empty() && first.id.class() == Class::Template {
            for (at, one) in awaited.iter().enumerate() {
                groups.entry((&one.id.kind, None)).or_default().insert(&*one.id.name, at);
            }
        }
        let is_slow_to_load = awaited.iter().zip(&progress).any(|(one, progress)| {
            *progress != Progress::Done && one.known.as_ref().is_some_and(relies_on_vap)
        });
        let (sender, mut receiver) = mpsc::unbounded();
        let follow = |((kind, namespace), names)| self.follow(kind, namespace, names, &sender);
        let following = async {
            future::try_join_all(groups.into_iter().map(follow)).await?;
            future::pending::<Result<Infallible, ApiError>>().await
        };
        let judging = async {
            let (mut failing_since, mut told) = (None, None);
            loop {
                let progress = self.judge(what, awaited, &latest).await?;
                let done = progress.iter().filter(|progress| **progress == Progress::Done).count();
                if told.replace(done) != Some(done) {
                    self.session.tell(Event::Progress { what, done, total: awaited.len() });
                }
                let refused = refusals(awaited, &progress);
                failing_since =
                    (!refused.is_empty()).then(|| failing_since.unwrap_or_else(Instant::now));
                let is_late =
                    self.session.time_left().is_zero() && latest.iter().all(Option::is_some);
                if done == awaited.len() {
                    return Ok(());
                } else if failing_since.is_some_and(|since| is_late || since.elapsed() >= patience)
                {
                    return Err(WaitError::Refused(refused));
                } else if is_late {
                    return Err(WaitError::TimedOut(
                        self.session.timeout,
                        reasons(awaited, &progress),
                    ));
                }
                let mut next = timeout(TICK, receiver.next()).await.ok().flatten();
                while let Some((at, sighting)) = next {
                    latest[at] = Some(sighting);
                    next = receiver.try_recv().ok();
                }
            }
        };
        tokio::select! {
            biased;
            result = judging => result?,
            Err(error) = following => return Err(error.into()),
        }
        if is_slow_to_load {
            sleep(Lag::AdmissionPolicy.length()).await;
        }
        let seen = latest.into_iter().map(|sighting| match sighting {
            Some(Sighting::Present(object, _)) => object,
            _ => Value::Null,
        });
        Ok(seen.collect())
    }

    /// Lists and then watches, for as long as it is polled.
    async fn follow(
        &self,
        kind: &ApiKind,
        namespace: Option<&str>,
        names: BTreeMap<&str, usize>,
        sightings: &Sightings,
    ) -> Result<Infallible, ApiError> {
        let (session, selection) = (self.session, Selection { namespace, labels: None });
        let tell = |name: &str, sighting| {
            // The receiver outlives this.
            names.get(name).map(|&at| sightings.unbounded_send((at, sighting)))
        };
        loop {
            match (session.list_with_version(kind, selection).await, session.known(kind)) {
                (Ok((objects, version)), Some(endpoint)) => {
                    let listed: BTreeSet<_> = objects.iter().map(live::name).collect();
                    for absent in names.keys().filter(|name| !listed.contains(*name)) {
                        tell(absent, Sighting::Absent);
                    }
                    for object in
                        objects.iter().filter(|object| names.contains_key(live::name(object)))
                    {
                        tell(live::name(object), Sighting::of(object.clone()));
                    }
                    // Without the right to watch, listing again does the same more slowly.
                    let watch = async || session.api.watch(&endpoint, selection, &version).await;
                    if let Ok(mut changes) = session.retrying(Retry::Transport, watch).await {
                        while let Ok(Some(change)) = timeout(SILENCE, changes.next()).await {
                            match change {
                                Watched::Deleted(object) => {
                                    tell(live::name(&object), Sighting::Absent)
                                }
                                Watched::Changed(object) => {
                                    let name = live::name(&object).to_owned();
                                    tell(&name, Sighting::of(object))
                                }
                            };
                        }
                    }
                }
                (Err(error), _) if !error.is_absence() => return Err(error),
                _ => {
                    names.keys().for_each(|name| drop(tell(name, Sighting::NotServed)));
                    session.discover(&kind.api_version).await?;
                }
            }
            sleep(TICK).await;
        }
    }

    async fn judge(
        &self,
        what: Waiting,
        awaited: &[Awaited],
        latest: &[Option<Sighting>],
    ) -> Result<Vec<Progress>, ApiError> {
        let templates = awaited.iter().zip(latest).filter_map(|(one, sighting)| match sighting {
            Some(Sighting::Present(_, reports)) if one.id.class() == Class::Template => {
                Some(&**reports)
            }
            _ => None,
        });
        self.update_roster(templates).await;
        let judged = || {
            awaited.iter().zip(latest).map(|(one, seen)| self.progress(what, one, seen.as_ref()))
        };
        // Discovery tells that a template's CRD is established, with no right to read CRDs.
        let only_lacks_crds =
            |progress| matches!(progress, Progress::Done | Progress::Pending(Pending::NoCrd));
        if judged().all(only_lacks_crds) && !judged().all(|progress| progress == Progress::Done) {
            self.session.discover(&ApiKind::constraints("").api_version).await?;
        }
        Ok(judged().collect())
    }

    fn progress(&self, what: Waiting, awaited: &Awaited, sighting: Option<&Sighting>) -> Progress {
        let class = awaited.id.class();
        let (object, reports) = match sighting {
            Some(Sighting::Present(object, reports)) => (object, reports),
            Some(Sighting::NotServed) if class == Class::Template => {
                return Progress::Pending(Pending::NotInstalled);
            }
            Some(Sighting::Absent) if what == Waiting::ForPause => return Progress::Done,
            Some(Sighting::Absent) if awaited.known.is_some() => {
                return Progress::Failed("someone else deleted it during this deploy".to_owned());
            }
            _ => return Progress::Pending(Pending::Absent),
        };
        if !class.is_gatekeepers() {
            return ready::progress(object);
        }
        if awaited.known.as_ref().is_some_and(|known| live::was_rewritten(known, object)) {
            return Progress::Failed("someone else changed it during this deploy".to_owned());
        }
        match self.reported(class, object, reports) {
            // A constraint that does not work cannot misjudge either.
            Progress::Failed(_) if what == Waiting::ForPause => Progress::Done,
            progress => progress,
        }
    }
}

fn refusals(awaited: &[Awaited], progress: &[Progress]) -> Vec<Problem> {
    let failed = awaited.iter().zip(progress).filter_map(|(one, progress)| match progress {
        Progress::Failed(text) => {
            Some(Problem { subject: one.name.clone(), text: text.clone(), help: None })
        }
        _ => None,
    });
    failed.collect()
}

fn reasons(awaited: &[Awaited], progress: &[Progress]) -> Vec<String> {
    let mut pending = BTreeMap::<_, Vec<_>>::new();
    for (one, progress) in awaited.iter().zip(progress) {
        if let Progress::Pending(why) = progress {
            pending.entry(why).or_default().push(&one.name);
        }
    }
    pending.iter().map(|(why, names)| format!("{}: {why}", listing(names, "and"))).collect()
}
