//! From what is live, the next step towards the goal: make before break, for the change as a whole.
//!
//! It keeps no position. It only adds until all of the goal is in force, as real objects or as
//! copies, and only then ends anything else. So it is safe from any state that held a whole policy:
//! a first run, a recovery and a takeover differ only in what they find.

use std::collections::BTreeSet;

use serde_json::Value;

use super::goal::{Goal, Sending};
use super::snapshot::{Lag, Snapshot};
use super::standing::Standing;
use super::step::{Action, Next, Phase, Waiting, Write};
use super::{compatibility, probe, settings, trial};
use crate::gatekeeper::Class;
use crate::gatekeeper::status::relies_on_vap;
use crate::live::{self, LiveId};

pub fn next(live: &Snapshot, goal: &Goal) -> Next {
    let now = Standing::new(live, goal);
    let step = now.after_unblocking().or_else(|| now.grow()).or_else(|| now.trial());
    let step = step.or_else(|| now.unblock()).or_else(|| now.stuck(|id| !now.is_covered(id)));
    let step = step.or_else(|| now.switch()).or_else(|| now.shrink());
    step.or_else(|| now.stuck(|id| !now.is_sent(id))).unwrap_or(Next::Done)
}

impl<'s> Standing<'s> {
    fn grow(&self) -> Option<Next> {
        let templates = || self.wanted(Class::Template);
        let is_setup = |id: &&LiveId| !id.class().has_reports();
        self.send(Phase::Grow, self.goal.objects.keys().filter(is_setup), Self::setup)
            .or_else(|| self.send(Phase::Trial, templates(), Self::tried_template))
            .or_else(|| self.send(Phase::Grow, templates(), Self::added_template))
            .or_else(|| self.probe_template())
            .or_else(|| self.wait_for_covers(Class::Template))
            .or_else(|| self.wait_for_covers(Class::Setting))
            .or_else(|| self.wait_out(&[Lag::Schema, Lag::Config]))
            .or_else(|| self.grow_mutators())
            .or_else(|| self.wait_for_covers(Class::Mutator))
            .or_else(|| self.await_data())
    }

    fn trial(&self) -> Option<Next> {
        let is_added = |id: &LiveId| {
            self.has_its_template(id)
                && (!self.is_live(id)
                    || self.is_met(id)
                    || self.goal.is_direct
                    || self.only_strengthens(id))
        };
        let added =
            |_: &Self, id| (self.copy_of(id).is_none() && is_added(id)).then(|| self.put(id))?;
        let is_lacking = |id: &&'s LiveId| !self.is_covered(id) && !is_added(id);
        let lacking: Vec<_> = self.wanted_checks().filter(is_lacking).collect();
        let is_alone = matches!(lacking[..], [id] if self.can_switch_at_once(id));
        let copied = lacking.iter().copied().filter(|_| !is_alone);
        // Copies go first, so that a constraint which is refused finds nothing real changed.
        self.send(Phase::Trial, copied, Self::copy)
            .or_else(|| self.send(Phase::Trial, self.wanted_checks(), added))
            .or_else(|| self.wait_for_covers(Class::Expansion))
            .or_else(|| self.wait_for_covers(Class::Constraint))
            .or_else(|| {
                let mut all = self.goal.objects.keys();
                let is_last =
                    is_alone && all.all(|id| self.is_covered(id) || lacking.contains(&id));
                self.send(Phase::Switch, lacking.into_iter().filter(|_| is_last), Self::put)
            })
    }

    fn switch(&self) -> Option<Next> {
        let checks = || self.going(Class::Constraint).chain(self.going(Class::Expansion));
        let ready = || self.wanted_checks().filter(|id| self.has_its_template(id));
        self.silence_the_old()
            .or_else(|| self.delete(Phase::Switch, checks()))
            .or_else(|| self.wait_out(&[Lag::AdmissionPolicy]))
            .or_else(|| self.send(Phase::Switch, self.wanted(Class::Template), Self::put))
            .or_else(|| self.send(Phase::Switch, ready(), Self::put))
            .or_else(|| self.wait_out(&[Lag::Removal]))
            .or_else(|| self.send(Phase::Switch, self.wanted(Class::Mutator), Self::put))
    }

    fn shrink(&self) -> Option<Next> {
        let copies = |is_template| {
            self.copies().filter(move |id| (id.class() == Class::Template) == is_template)
        };
        let [probe, probes_template] =
            [probe::constraint_id, probe::template_id].map(|id| id(&self.goal.run));
        let templates = copies(true).chain(self.going(Class::Template)).chain([&probes_template]);
        // A template takes its constraints with it, whoever made them.
        let in_use = self.live.of_class(Class::Constraint).map(|(id, _)| &id.kind.kind);
        let templates =
            templates.filter(|id| !in_use.clone().any(|kind| kind.eq_ignore_ascii_case(&id.name)));
        self.delete(Phase::Shrink, copies(false).chain(self.going(Class::Mutator)))
            .or_else(|| self.send(Phase::Shrink, self.goal.objects.keys(), Self::put))
            .or_else(|| self.delete(Phase::Shrink, self.going(Class::Setting)))
            .or_else(|| self.delete(Phase::Shrink, [&probe].into_iter()))
            .or_else(|| self.delete(Phase::Shrink, templates))
    }

    fn stuck(&self, is_lacking: impl Fn(&'s LiveId) -> bool) -> Option<Next> {
        let lacking: Vec<_> =
            self.goal.objects.keys().filter(|id| is_lacking(id)).cloned().collect();
        (!lacking.is_empty()).then_some(Next::Stuck(lacking))
    }

    /// Whatever is no policy and no template. A setting keeps what the old policy needs.
    fn setup(&self, id: &'s LiveId) -> Option<Write> {
        let (wanted, is_alone) = (&self.goal.objects[id], || self.is_all_that_changes(id));
        if self.is_met(id) || wanted.goes_last {
            return self.put(id).filter(|_| self.is_met(id) || is_alone());
        }
        match self.widened(id) {
            Some(both) if !settings::has_same_effect(id, &both, &wanted.spec) && !is_alone() => {
                let mut object = wanted.object.clone();
                live::set(&mut object, &["spec"], both);
                (!self.is_covered(id)).then(|| Write::new(id, Action::Widen(object)))
            }
            _ => self.put(id),
        }
    }

    fn is_all_that_changes(&self, id: &LiveId) -> bool {
        let mut others = self.goal.objects.keys().filter(|other| *other != id);
        let is_at_rest = |other| self.is_real(other) && !self.is_pending(other);
        others.all(|other| !other.class().is_gatekeepers() || is_at_rest(other))
            && self.live.lags.is_empty()
            && self.copies().next().is_none()
            && !self.live.objects.keys().any(|other| self.is_going(other))
    }

    /// A template that is live changes under a temporary kind first. Its CRD prunes stored constraints
    /// by its current schema, and broken code over it would end the policy at the next restart.
    fn tried_template(&self, id: &'s LiveId) -> Option<Write> {
        let is_taken = self.is_live(id) && !self.is_covered(id) && !self.goal.is_direct;
        is_taken.then(|| copying(id, self.goal.run.template(&self.goal.objects[id].object)))
    }

    fn added_template(&self, id: &'s LiveId) -> Option<Write> {
        self.put(id).filter(|_| !self.is_live(id) || self.is_met(id) || self.goal.is_direct)
    }

    fn grow_mutators(&self) -> Option<Next> {
        // Two that conflict both stop, so the old one cannot wait for the new.
        let in_the_way = compatibility::conflicting_old_mutators(self);
        let (going, changing): (Vec<_>, Vec<_>) =
            in_the_way.into_iter().partition(|id| self.is_going(id));
        let lacking = self.wanted(Class::Mutator).filter(|id| !self.is_covered(id));
        let is_alone = lacking.count() == 1 && !self.has_old_checks();
        let is_added = |id| !self.is_live(id) || self.is_met(id) || self.goal.is_direct;
        let added = |_: &Self, id| match is_added(id) {
            _ if self.copy_of(id).is_some() => None,
            true => self.put(id),
            false => self.copy(id).filter(|_| !is_alone),
        };
        let alone = self.wanted(Class::Mutator).filter(|id| is_alone && !self.is_covered(id));
        self.delete(Phase::Switch, going.into_iter())
            .or_else(|| self.send(Phase::Switch, changing.into_iter(), Self::put))
            .or_else(|| self.send(Phase::Grow, self.wanted(Class::Mutator), added))
            .or_else(|| self.send(Phase::Switch, alone, Self::put))
    }

    /// Whether one write takes it from the old version to the new, at every point of enforcement.
    fn can_switch_at_once(&self, id: &'s LiveId) -> bool {
        let (mut all, new) = (self.goal.objects.iter(), &self.goal.objects[id].object);
        self.has_its_template(id)
            && self.live.get(id).map(relies_on_vap) == Some(relies_on_vap(new))
            && !all.any(|(other, wanted)| wanted.needs.contains(id) && !self.is_covered(other))
    }

    /// Pauses the old constraints that a new template would confuse, and those that go: no status
    /// shows a deletion, and for some time after a schema change Gatekeeper misses one.
    fn silence_the_old(&self) -> Option<Next> {
        let must_be_silent = |id: &&LiveId| {
            let template = self.live.template_of(id);
            let is_at_risk =
                |live: &Value| !self.goal.is_direct || live["metadata"]["generation"] != 1;
            let is_paused_first =
                template.is_some_and(is_at_risk) && !self.live.objects[*id].is_newer_than_schema;
            match self.has_its_template(id) {
                true => self.is_going(id) && is_paused_first,
                // One that stays as it is has been judged by the new code, and is right throughout.
                false => template.is_some() && !self.is_met(id),
            }
        };
        let old: Vec<_> = self.old(Class::Constraint).filter(must_be_silent).collect();
        let writes = old.iter().filter_map(|id| {
            let (template, constraint) = (self.live.template_of(id)?, self.live.get(id)?);
            trial::pausing(constraint)?;
            // The server refuses any update of one that breaks its schema.
            let fits = compatibility::fits(template, constraint);
            Some(Write::new(id, if fits { Action::Pause } else { Action::Delete }))
        });
        self.batch(Phase::Switch, writes.collect())
            .or_else(|| self.wait(Waiting::ForPause, old.into_iter()))
    }

    /// Only while the data may be on its way and a wanted constraint may read it.
    fn awaited_reader(&self) -> Option<&'s LiveId> {
        let is_awaited = self.live.lags.contains(&Lag::Sync)
            && !settings::synced_kinds(self.live.iter()).is_empty();
        is_awaited.then(|| self.readers().next())?
    }

    fn probe_template(&self) -> Option<Next> {
        let (reader, id) = (self.awaited_reader()?, probe::template_id(&self.goal.run));
        let template = probe::template(&self.goal.run, &reader.kind.kind);
        let is_lacking = self.goal.may_probe && !self.is_live(&id);
        is_lacking.then(|| Next::Write(Phase::Grow, vec![Write::new(&id, Action::Probe(template))]))
    }

    fn await_data(&self) -> Option<Next> {
        self.awaited_reader()?;
        let (run, kinds) = (&self.goal.run, settings::synced_kinds(self.live.iter()));
        let (template, id) = (probe::template_id(run), probe::constraint_id(run));
        if !self.goal.may_probe {
            return Some(Next::WaitOut(Lag::Sync));
        }
        let create = Write::new(&id, Action::Probe(probe::constraint(run, &kinds)));
        self.wait(Waiting::ForTrial(Class::Template), [&template].into_iter())
            .or_else(|| (!self.is_live(&id)).then(|| Next::Write(Phase::Grow, vec![create])))
            .or_else(|| self.wait(Waiting::ForTrial(Class::Constraint), [&id].into_iter()))
            .or(Some(Next::AwaitData))
    }

    /// An old constraint that denies a write of the change gives way, once nothing else can be done.
    fn unblock(&self) -> Option<Next> {
        let mut blockers: Vec<_> = self.live.denials.iter().map(|(blocker, _)| blocker).collect();
        blockers.dedup();
        let writes = blockers.into_iter().filter(|id| self.still_blocks(id)).map(|id| {
            let may_change = !self.is_going(id) && self.has_its_template(id) && !self.is_denied(id);
            let change = may_change.then(|| self.put(id)).flatten();
            change.unwrap_or_else(|| Write::new(id, Action::Delete))
        });
        let writes: Vec<_> = writes.collect();
        (!writes.is_empty()).then_some(Next::Write(Phase::Unblock, writes))
    }

    fn after_unblocking(&self) -> Option<Next> {
        self.live.denials.first()?;
        let changed = self.live.denials.iter().map(|(id, _)| id).filter(|id| self.is_real(id));
        self.wait(Waiting::For(Class::Constraint), changed)
            .or_else(|| self.wait_out(&[Lag::AdmissionPolicy, Lag::Removal]))
    }

    fn still_blocks(&self, blocker: &LiveId) -> bool {
        self.is_old(blocker) && self.live.get(blocker).is_some_and(|live| !trial::is_paused(live))
    }

    fn is_denied(&self, id: &LiveId) -> bool {
        self.live.denials.iter().any(|(by, denied)| denied == id && self.still_blocks(by))
    }

    /// The write that makes the real object what the goal says, if one is left.
    fn put(&self, id: &LiveId) -> Option<Write> {
        let (live, wanted) = (self.live.get(id), &self.goal.objects[id]);
        let replaces =
            live.is_some_and(|live| wanted.sending == Sending::Replace || trial::is_paused(live));
        let action = if replaces { Action::Replace } else { Action::Apply };
        (!self.is_sent(id)).then(|| Write::new(id, action))
    }

    /// A constraint whose template is on trial is copied to the temporary kind.
    fn copy(&self, id: &'s LiveId) -> Option<Write> {
        let kind = match self.has_its_template(id) {
            true => &id.kind.kind,
            false => {
                live::defined_kind(self.live.get(self.copy_of(&LiveId::template(&id.kind.kind))?)?)
            }
        };
        Some(copying(id, self.goal.run.copy(&self.goal.objects[id].object, kind)))
    }

    /// The first wave of those writes whose needs are covered, once the needs are in force.
    fn send(
        &self,
        phase: Phase,
        candidates: impl Iterator<Item = &'s LiveId>,
        write: impl Fn(&Self, &'s LiveId) -> Option<Write>,
    ) -> Option<Next> {
        let needs = |id: &LiveId| {
            self.goal.objects[id].needs.iter().filter(|need| self.goal.objects.contains_key(*need))
        };
        let writes = candidates.filter_map(|id| Some((id, write(self, id)?)));
        let mut writes: Vec<_> = writes
            .filter(|(id, write)| {
                let template = LiveId::template(&write.id.kind.kind);
                !self.is_denied(&write.id)
                    && !self.is_denied(&template)
                    && needs(id).all(|need| self.is_covered(need))
            })
            .collect();
        let first = writes.iter().map(|(id, _)| self.goal.objects[*id].wave).min()?;
        writes.retain(|(id, _)| self.goal.objects[*id].wave == first);
        let mut needed = writes.iter().flat_map(|(id, _)| needs(id));
        let pending = needed.find(|need| self.cover(need).is_some_and(|id| self.is_pending(id)));
        pending
            .and_then(|need| self.wait_for_covers(need.class()))
            .or_else(|| self.batch(phase, writes.into_iter().map(|(_, write)| write).collect()))
    }

    fn delete<'i>(&self, phase: Phase, ids: impl Iterator<Item = &'i LiveId>) -> Option<Next> {
        let writes = ids.filter(|id| self.is_live(id)).map(|id| Write::new(id, Action::Delete));
        self.batch(phase, writes.collect())
    }

    fn batch(&self, phase: Phase, writes: Vec<Write>) -> Option<Next> {
        (!writes.is_empty()).then_some(Next::Write(phase, writes))
    }

    fn is_pending(&self, id: &LiveId) -> bool {
        self.live.objects.get(id).is_some_and(|stored| !stored.is_in_force)
            && self.goal.objects.get(id).is_none_or(|wanted| wanted.is_awaited || self.is_old(id))
    }

    fn wait_for_covers(&self, class: Class) -> Option<Next> {
        let awaited =
            self.wanted(class).filter(|id| self.goal.objects[*id].is_awaited || !self.is_real(id));
        let (real, copies): (Vec<_>, Vec<_>) = awaited
            .filter_map(|id| self.cover(id))
            .partition(|id| self.goal.objects.contains_key(*id));
        self.wait(Waiting::ForTrial(class), copies.into_iter())
            .or_else(|| self.wait(Waiting::For(class), real.into_iter()))
    }

    fn wait<'i>(&self, what: Waiting, ids: impl Iterator<Item = &'i LiveId>) -> Option<Next> {
        let ids: BTreeSet<_> = ids.filter(|id| self.is_live(id) && !self.is_denied(id)).collect();
        let is_pending = ids.iter().any(|id| self.is_pending(id));
        is_pending.then(|| Next::Wait(what, ids.into_iter().cloned().collect()))
    }

    fn wait_out(&self, lags: &[Lag]) -> Option<Next> {
        lags.iter().copied().find(|lag| self.live.lags.contains(lag)).map(Next::WaitOut)
    }
}

fn copying(real: &LiveId, copy: Value) -> Write {
    Write { id: LiveId::of(&copy), action: Action::Copy(copy, real.clone()) }
}
