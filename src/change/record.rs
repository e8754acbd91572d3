//! What a write does to a snapshot, and so what a whole change will do.

use serde_json::Value;

use super::goal::{Goal, Sending};
use super::next::next;
use super::snapshot::{Lag, Snapshot, Stored};
use super::step::{Action, Next, Write};
use super::trial::{self, RunId};
use super::{settings, spec};
use crate::gatekeeper::{CONFIG, Class};
use crate::live::{self, same};

/// What the write is expected to leave, with no cluster to ask.
fn outcome(write: &Write, live: &Snapshot, goal: &Goal) -> Option<Value> {
    match &write.action {
        Action::Apply | Action::Replace => {
            let wanted = goal.objects.get(&write.id)?;
            let mut object = wanted.object.clone();
            live::set(&mut object, &["spec"], wanted.spec.clone());
            let generation = if live.get(&write.id).is_some() { 2 } else { 1 };
            live::set(&mut object, &["metadata", "generation"], generation);
            Some(object)
        }
        Action::Widen(object) | Action::Copy(object, _) | Action::Probe(object) => {
            Some(object.clone())
        }
        Action::Pause => {
            let mut object = live.get(&write.id)?.clone();
            live::set(&mut object, &["metadata", "annotations", trial::PAUSED], "");
            live::set(&mut object, &["spec", "enforcementAction"], "dryrun");
            Some(object)
        }
        Action::Delete => None,
    }
}

/// What the write sets off that no status will show.
pub fn lags_of(write: &Write, live: &Snapshot, goal: &Goal) -> Vec<Lag> {
    let (id, before, after) = (&write.id, live.get(&write.id), outcome(write, live, goal));
    let [old, new] =
        [before, after.as_ref()].map(|side| side.map_or(&Value::Null, |object| &object["spec"]));
    let is_bound =
        || id.class() == Class::Constraint && live.template_of(id).is_some_and(spec::has_cel);
    let lags = match (id.class(), before, &after) {
        (Class::Template, Some(before), Some(after)) if !spec::is_same_template(before, after) => [
            (!spec::is_same_schema(before, after)).then_some(Lag::Schema),
            (spec::has_cel(before) || spec::has_cel(after)).then_some(Lag::AdmissionPolicy),
        ],
        (Class::Setting, ..) => [
            (id.kind.group_kind() == CONFIG && !settings::has_same_exemptions(old, new))
                .then_some(Lag::Config),
            (!settings::has_same_effect(id, old, new)).then_some(Lag::Sync),
        ],
        (class, Some(before), None) if class.is_policy() => {
            let is_redundant = RunId::of(before).as_ref() == Some(&goal.run);
            let is_silent = class == Class::Constraint && trial::is_silent(before);
            [
                (!is_redundant && !is_silent).then_some(Lag::Removal),
                // A binding that outlives the kind of its parameters denies all that it matches.
                is_bound().then_some(Lag::AdmissionPolicy),
            ]
        }
        (Class::Constraint, Some(_), Some(_)) => {
            let keys = ["enforcementAction", "scopedEnforcementActions"];
            let is_rebound = keys.iter().any(|key| !same(&old[key], &new[key])) && is_bound();
            [is_rebound.then_some(Lag::AdmissionPolicy), None]
        }
        _ => [None, None],
    };
    lags.into_iter().flatten().collect()
}

/// Takes note of a write that was made. `answer` is the object as the cluster now holds it.
pub fn record(write: &Write, answer: Option<Value>, live: &mut Snapshot, goal: &mut Goal) {
    let (id, before) = (&write.id, live.objects.remove(&write.id));
    let Some(object) = answer else { return };
    if let (Action::Apply | Action::Replace, Some(wanted)) =
        (&write.action, goal.objects.get_mut(id))
    {
        (wanted.sending, wanted.spec) = (Sending::Nothing, object["spec"].clone());
        wanted.is_awaited |= id.class().has_reports();
    }
    live.note_template(id);
    let is_newer_than_schema = before.as_ref().is_none_or(|before| before.is_newer_than_schema);
    let is_in_force = before.is_some_and(|before| {
        before.is_in_force
            && before.object["metadata"]["generation"] == object["metadata"]["generation"]
    });
    live.objects.insert(id.clone(), Stored { object, is_in_force, is_newer_than_schema });
}

/// Every write of the change, in order, if nothing goes wrong.
pub fn rehearse(live: &Snapshot, goal: &Goal) -> Vec<Write> {
    let mut writes = Vec::new();
    if next(live, goal) == Next::Done {
        return writes;
    }
    let (mut live, mut goal) = (live.clone(), goal.clone());
    loop {
        live.objects.values_mut().for_each(|stored| stored.is_in_force = true);
        match next(&live, &goal) {
            Next::Write(_, batch) => {
                for write in &batch {
                    live.lags.extend(lags_of(write, &live, &goal));
                    record(write, outcome(write, &live, &goal), &mut live, &mut goal);
                }
                writes.extend(batch);
            }
            Next::WaitOut(lag) => drop(live.lags.remove(&lag)),
            Next::AwaitData => drop(live.lags.remove(&Lag::Sync)),
            Next::Wait(..) | Next::Done | Next::Stuck(_) => return writes,
        }
    }
}
