//! A change taken apart as `apply` takes it: grow, trial, switch and shrink, as revisions to commit.

use std::collections::{BTreeMap, BTreeSet};

use super::risk::{Cause, Risk};
use super::scaffold::{Bridge, Draft};
use crate::change::compatibility::is_taken_by;
use crate::change::revision::Revision;
use crate::gatekeeper::Class;
use crate::live::{self, LiveId};

/// What may be committed for a while, in order of the trouble that it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Means {
    OrderAlone,
    /// Schemas and constraints with the parameters of both versions, and copies of mutators.
    Bridges,
    /// Temporary kinds, and copies of constraints.
    Copies,
}

pub struct Ladder {
    /// From the old revision to the new.
    pub rungs: Vec<Revision>,
    pub drafts: Vec<Draft>,
}

struct Builder<'r> {
    from: &'r Revision,
    to: &'r Revision,
    now: Revision,
    ladder: Ladder,
}

impl Ladder {
    /// `risks` are those of making the change in one commit.
    pub fn new(from: &Revision, to: &Revision, risks: &[Risk], means: Means) -> Self {
        let involved: BTreeSet<_> = risks.iter().flat_map(Risk::involved).collect();
        let misfits =
            risks.iter().filter(|risk| risk.cause == Cause::Misfit).flat_map(Risk::involved);
        // A constraint that only warns opens no gap, but no commit may hold it beside a schema that refuses it.
        let refusing = to.of_class(Class::Template).filter(|(id, new)| {
            let is_changed = from.get(id).is_some_and(|old| !old.is_same(new));
            is_changed
                && from.constraints_of(id).any(|(_, it)| !is_taken_by(&new.object, &it.object))
        });
        let templates = misfits.chain(refusing.map(|(id, _)| id));
        let broken: BTreeSet<_> = templates.filter(|id| id.class() == Class::Template).collect();
        let bridged = broken.iter().filter(|_| means == Means::Bridges);
        let bridges: BTreeMap<_, _> =
            bridged.filter_map(|id| Some((*id, Bridge::new(id, from, to)?))).collect();
        let tried =
            broken.iter().filter(|id| means > Means::OrderAlone && !bridges.contains_key(*id));
        let tried: BTreeMap<_, _> = tried
            .filter(|id| to.constraints_of(id).next().is_some())
            .filter_map(|id| Some((*id, Draft::template_copy(id, to.get(id)?, [from, to]))))
            .collect();
        let is_broken = |id: &LiveId| match id.class() {
            Class::Constraint => broken.contains(&LiveId::template(&id.kind.kind)),
            _ => broken.contains(id),
        };
        let copy = |id: &LiveId| {
            let (new, is_changed) = (to.get(id)?, from.get(id).is_some() && involved.contains(id));
            let kind = match (id.class(), tried.get(&LiveId::template(&id.kind.kind))) {
                (Class::Constraint, Some(template)) => live::defined_kind(&template.version.object),
                (Class::Constraint, None) if is_changed && means == Means::Copies => &id.kind.kind,
                (Class::Mutator, _) if is_changed && means > Means::OrderAlone => &id.kind.kind,
                _ => return None,
            };
            Some(Draft::copy(id, new, kind, [from, to]))
        };
        let copies = |class| {
            to.of_class(class)
                .filter_map(|(id, _)| Some((id, copy(id)?)))
                .collect::<BTreeMap<_, _>>()
        };
        let (mutators, constraints) = (copies(Class::Mutator), copies(Class::Constraint));
        let is_new = |id: &LiveId| from.get(id).is_none();
        let is_going = |id: &LiveId| to.get(id).is_none();

        let ladder = Self { rungs: vec![from.clone()], drafts: Vec::new() };
        let mut it = Builder { from, to, now: from.clone(), ladder };
        let moving = from.iter().filter(|(id, old)| {
            involved.contains(id) && to.get(id).is_some_and(|new| new.turn > old.turn)
        });
        it.draft(moving.map(|(id, old)| Draft::unpruned(id, old)));
        it.rung();

        // Grow.
        it.take(|id| id.class() == Class::Setting && !is_going(id));
        it.draft(
            from.of_class(Class::Setting)
                .filter_map(|(id, old)| Draft::setting(id, old, to.get(id)?)),
        );
        it.rung();
        it.take(|id| {
            let is_needed = to.get(id).is_some_and(|new| new.is_needed);
            is_new(id)
                && id.class() != Class::Constraint
                && (is_needed || [Class::Template, Class::Mutator].contains(&id.class()))
        });
        it.draft(
            mutators
                .values()
                .chain(tried.values())
                .chain(bridges.values().map(|it| &it.templates[0]))
                .cloned(),
        );
        it.rung();
        it.take(|id| id.class() == Class::Template && !is_going(id) && !is_broken(id));
        it.rung();

        // Trial.
        it.take(|id| id.class() == Class::Constraint && is_new(id) && !is_broken(id));
        it.draft(
            constraints.values().chain(bridges.values().flat_map(|it| &it.constraints)).cloned(),
        );
        it.rung();

        // Switch.
        it.take(|id| {
            id.class().is_policy() && !is_going(id) && !is_broken(id) && !mutators.contains_key(id)
        });
        it.rung();
        it.take(|id| id.class() == Class::Constraint && is_going(id));
        tried
            .keys()
            .flat_map(|id| from.constraints_of(id))
            .for_each(|(id, _)| it.now.set(id, None));
        it.rung();
        it.take(|id| broken.contains(id));
        it.draft(bridges.values().map(|it| it.templates[1].clone()));
        it.rung();
        it.take(|id| id.class() == Class::Constraint && is_broken(id));
        it.rung();

        // Shrink.
        constraints.values().for_each(|copy| it.now.set(&copy.id, None));
        it.rung();
        it.now = to.clone();
        it.rung();
        it.ladder
    }
}

impl Builder<'_> {
    /// Gives the wanted objects their new version, or deletes them.
    fn take(&mut self, is_wanted: impl Fn(&LiveId) -> bool) {
        let all = self.from.iter().chain(self.to.iter()).map(|(id, _)| id);
        all.filter(|id| is_wanted(id)).for_each(|id| self.now.set(id, self.to.get(id)));
    }

    fn draft(&mut self, drafts: impl Iterator<Item = Draft>) {
        for draft in drafts {
            self.now.set(&draft.id, Some(&draft.version));
            self.ladder.drafts.push(draft);
        }
    }

    fn rung(&mut self) {
        if self.ladder.rungs.last().is_none_or(|last| last.differing(&self.now).next().is_some()) {
            self.ladder.rungs.push(self.now.clone());
        }
    }
}
