//! The trials of other runs: a living one is waited for, and a dead one's copies become old policy.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::Failure;
use crate::change::trial::{self, HEARTBEAT, RunId, TRIAL, TRIAL_OF};
use crate::change::{Goal, Snapshot};
use crate::cluster::{Event, Selection, Session, try_concurrently};
use crate::gatekeeper::Class;
use crate::live::{self, LiveId, same};

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// How long we must see a run's heartbeat stand still. That needs no agreement between clocks.
const SILENCE: Duration = Duration::from_secs(10);
/// An age that no difference between clocks explains.
const LONG_DEAD: Duration = Duration::from_secs(3600);

type Copies<'l> = Vec<(&'l LiveId, &'l Value)>;

/// The temporary objects of each run that has a copy of something that `is_ours`.
pub fn runs_on(live: &Snapshot, is_ours: impl Fn(&LiveId) -> bool) -> BTreeMap<RunId, Copies<'_>> {
    let mut runs = BTreeMap::<_, Copies<'_>>::new();
    for (id, object) in live.iter() {
        if let Some(run) = RunId::of(object) {
            runs.entry(run).or_default().push((id, object));
        }
    }
    let is_on_ours = |(id, _): &(&LiveId, &Value)| {
        live.original_of(id).is_some_and(|real| {
            is_ours(&real)
                || (real.class() == Class::Constraint
                    && is_ours(&LiveId::template(&real.kind.kind)))
        })
    };
    runs.retain(|_, copies| copies.iter().any(is_on_ours));
    runs
}

/// When each run's heartbeat was first seen at its latest value.
#[derive(Default)]
pub struct Pulses(BTreeMap<RunId, (String, Instant)>);

impl Pulses {
    /// What the living runs have on trial.
    fn busy<'l>(
        &mut self,
        session: &Session<'_>,
        runs: BTreeMap<RunId, Copies<'l>>,
    ) -> Vec<&'l str> {
        let mut busy = BTreeSet::new();
        for (run, copies) in runs {
            let beats = copies.iter().filter_map(|(_, copy)| live::annotation(copy, HEARTBEAT));
            let beat = beats.max().unwrap_or_default();
            let pulse = self.0.entry(run).or_insert_with(|| (beat.to_owned(), Instant::now()));
            if pulse.0 != beat {
                *pulse = (beat.to_owned(), Instant::now());
            }
            let age = humantime::parse_rfc3339(beat).ok();
            let age = age.and_then(|time| session.api.now().duration_since(time).ok());
            if pulse.1.elapsed() < SILENCE && age.is_none_or(|age| age < LONG_DEAD) {
                let has_template = copies.iter().any(|(id, _)| id.class() == Class::Template);
                let named =
                    copies.iter().filter(|(id, _)| (id.class() == Class::Template) == has_template);
                busy.extend(named.filter_map(|(_, copy)| live::annotation(copy, TRIAL_OF)));
            }
        }
        busy.into_iter().collect()
    }

    /// Returns once no living run has anything of ours on trial, with whether that took a wait.
    pub async fn wait(
        &mut self,
        session: &Session<'_>,
        live: &Snapshot,
        is_ours: impl Fn(&LiveId) -> bool,
    ) -> Result<bool, Failure> {
        let busy = self.busy(session, runs_on(live, &is_ours));
        if busy.is_empty() {
            return Ok(false);
        }
        session.tell(Event::OtherRun(&busy));
        let temporary = live.iter().filter(|(_, object)| trial::is_temporary(object));
        let kinds: BTreeSet<_> = temporary.map(|(id, _)| &id.kind).collect();
        while !session.time_left().is_zero() {
            sleep(Duration::from_secs(1)).await;
            let selection = Selection { namespace: None, labels: Some(TRIAL) };
            let copies = try_concurrently(&kinds, |kind| session.list(kind, selection)).await?;
            let copies = Snapshot::at_rest(copies.into_iter().flatten());
            if self.busy(session, runs_on(&copies, &is_ours)).is_empty() {
                return Ok(true);
            }
        }
        let reasons = busy.iter().map(|name| format!("{name}: another apply has it on trial"));
        Err(Failure::TimedOut(session.timeout, reasons.collect()))
    }
}

/// Of the dead runs on the goal's policy, or on what has `left` the package, those whose copies the
/// goal can end. Any other trial is named.
pub fn take_over(
    session: &Session<'_>,
    live: &Snapshot,
    goal: &Goal,
    left: &[&LiveId],
) -> BTreeSet<RunId> {
    let (mut ended, mut reasons) = (BTreeSet::new(), BTreeMap::new());
    for (run, copies) in runs_on(live, |id| goal.concerns(id) || left.contains(&id)) {
        match relying_on(&copies, live, goal) {
            None => drop(ended.insert(run)),
            Some(other) => drop(reasons.insert(run, other)),
        }
    }
    let mut told = ended.clone();
    for (id, object) in live.iter() {
        let Some(run) = RunId::of(object).filter(|run| told.insert(run.clone())) else { continue };
        let why = match reasons.get(&run) {
            Some(other) => format!(
                "an interrupted apply left {other} unfinished; apply the package that holds it, or delete it"
            ),
            None => "it is of policy that is not in this package".to_owned(),
        };
        session.tell(Event::TrialKept(id, &why));
    }
    ended
}

/// A real object that the goal will not put right, and that these copies stand in for.
fn relying_on<'l>(copies: &Copies<'_>, live: &'l Snapshot, goal: &Goal) -> Option<&'l LiveId> {
    let originals: Vec<_> =
        copies.iter().filter_map(|(id, copy)| Some((live.original_of(id)?, *copy))).collect();
    let is_unfinished = |(id, object): &(&LiveId, &Value)| {
        let stands_in = |(real, copy): &(LiveId, &Value)| match real.class() {
            Class::Template => trial::is_paused(object) && *real == LiveId::template(&id.kind.kind),
            _ => real == *id && !same(&copy["spec"], &object["spec"]),
        };
        !goal.concerns(id) && !trial::is_temporary(object) && originals.iter().any(stands_in)
    };
    live.iter().find(is_unfinished).map(|(id, _)| id)
}

/// Each object that a trial has put in the cluster or paused, with what to make of it.
pub fn trials(session: &Session<'_>, live: &Snapshot) -> Vec<(LiveId, String)> {
    let mut found = Vec::new();
    for copies in runs_on(live, |_| true).into_values() {
        let beat = copies.iter().filter_map(|(_, copy)| live::annotation(copy, HEARTBEAT)).max();
        let beat = beat.and_then(|beat| humantime::parse_rfc3339(beat).ok());
        let age = beat.map(|time| session.api.now().duration_since(time).unwrap_or_default());
        let whose = match age {
            Some(age) if age < SILENCE => "of an apply that is under way, or was just interrupted",
            _ => "left behind by an interrupted apply; applying that package again removes it",
        };
        found.extend(copies.iter().map(|(id, _)| {
            let real = live.original_of(id).map(|real| format!(" of {real}")).unwrap_or_default();
            ((*id).clone(), format!("it is a trial copy{real}, {whose}"))
        }));
    }
    found.extend(live.iter().filter_map(|(id, object)| {
        let action = live::annotation(object, trial::PAUSED)?;
        Some((id.clone(), format!("a trial has paused it in dryrun; its own action is {action}")))
    }));
    found
}
