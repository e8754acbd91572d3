//! The trials of other runs: a living one is waited for, and a dead one is cleared away at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::live::{self, ApiKind, LiveId};
use super::session::try_concurrently;
use super::trial_objects::{self, HEARTBEAT, TRIAL, TRIAL_OF};
use super::{ApiError, Cause, Event, Failure, Selection, Session, pause};

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// How long we must see a run's heartbeat stand still. That needs no agreement between clocks.
const SILENCE: Duration = Duration::from_secs(10);
/// An age that no difference between clocks explains.
const LONG_DEAD: Duration = Duration::from_secs(3600);

fn run_of(template: &Value) -> &str {
    live::label(template, TRIAL).unwrap_or_default()
}

fn real_kind(template: &Value) -> &str {
    live::annotation(template, TRIAL_OF).unwrap_or_default()
}

/// Empty without the right to list templates, which the preflight reports where it is needed.
async fn all_trials(session: &Session<'_>) -> Result<Vec<Value>, ApiError> {
    let selection = Selection { namespace: None, labels: Some(TRIAL) };
    match session.list(&ApiKind::templates(), selection).await {
        Err(error) if error.cause == Cause::Forbidden => Ok(Vec::new()),
        trials => Ok(trials?.into_iter().filter(|trial| !real_kind(trial).is_empty()).collect()),
    }
}

/// The trial templates of runs that have died. They enforce until the real policy does again.
pub struct DeadTrials {
    templates: Vec<Value>,
    pub was_waited_for: bool,
}

impl DeadTrials {
    /// Returns once no living run has any of `kinds` on trial.
    pub async fn find(session: &Session<'_>, kinds: &BTreeSet<String>) -> Result<Self, Failure> {
        let (mut signs, mut is_told) = (BTreeMap::<String, (String, Instant)>::new(), false);
        loop {
            let trials = all_trials(session).await?;
            let mut last_beats = BTreeMap::<&str, &str>::new();
            for trial in &trials {
                let beat = last_beats.entry(run_of(trial)).or_default();
                *beat = live::annotation(trial, HEARTBEAT).unwrap_or_default().max(beat);
            }
            let mut is_dead = |run: &str| {
                let (beat, now) = (last_beats[run], Instant::now());
                let sign = signs.entry(run.to_owned()).or_insert_with(|| (beat.to_owned(), now));
                if sign.0 != beat {
                    *sign = (beat.to_owned(), now);
                }
                let age = humantime::parse_rfc3339(beat).ok().and_then(|time| time.elapsed().ok());
                sign.1.elapsed() >= SILENCE || age.is_some_and(|age| age >= LONG_DEAD)
            };
            let (dead, living): (Vec<_>, Vec<_>) =
                trials.iter().partition(|trial| is_dead(run_of(trial)));
            let (ours, others): (Vec<_>, Vec<_>) =
                living.into_iter().partition(|trial| kinds.contains(real_kind(trial)));
            if ours.is_empty() {
                for trial in others {
                    let why = "it is of a template that is not in this package";
                    session.tell(Event::TrialKept(&LiveId::of(trial), why));
                }
                return Ok(Self {
                    templates: dead.into_iter().cloned().collect(),
                    was_waited_for: is_told,
                });
            }
            let busy: Vec<_> = ours.into_iter().map(real_kind).collect();
            if session.time_left().is_zero() {
                let reasons =
                    busy.iter().map(|kind| format!("{kind}: another apply has it on trial"));
                return Err(Failure::TimedOut(session.timeout, reasons.collect()));
            }
            if !std::mem::replace(&mut is_told, true) {
                session.tell(Event::OtherRun(&busy));
            }
            sleep(Duration::from_millis(500)).await;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.templates.is_empty()
    }

    /// Whether a run other than `own` and the dead ones has one of `kinds` on trial. Each run asks
    /// after it has made its own trial, so of two at once at least one sees the other.
    pub async fn has_rival(
        &self,
        session: &Session<'_>,
        own: &str,
        kinds: &[&str],
    ) -> Result<bool, ApiError> {
        let is_rival = |trial: &Value| {
            kinds.contains(&real_kind(trial))
                && run_of(trial) != own
                && !self.templates.iter().any(|dead| run_of(dead) == run_of(trial))
        };
        Ok(all_trials(session).await?.iter().any(is_rival))
    }

    /// Removes each that no paused constraint relies on.
    pub async fn clear(&self, session: &Session<'_>) -> Result<(), ApiError> {
        let clear = async |trial: &Value| {
            let kind = ApiKind::constraints(real_kind(trial));
            match session
                .list(&kind, Selection::default())
                .await?
                .iter()
                .find(|found| pause::is_paused(found))
            {
                None => trial_objects::remove(session, trial).await,
                Some(paused) => {
                    let why = format!(
                        "an interrupted apply left {} in dryrun; apply the package that holds it, or delete it",
                        LiveId::of(paused)
                    );
                    session.tell(Event::TrialKept(&LiveId::of(trial), &why));
                    Ok(())
                }
            }
        };
        try_concurrently(&self.templates, clear).await.map(drop)
    }
}
