//! Where each object stands between what is live and the goal.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::goal::{Goal, Sending, Wanted};
use super::snapshot::Snapshot;
use super::trial::{self, RunId};
use super::{settings, spec, weakening};
use crate::gatekeeper::Class;
use crate::live::{self, LiveId};

pub struct Standing<'s> {
    pub(super) live: &'s Snapshot,
    pub(super) goal: &'s Goal,
    /// The wanted objects that are stored as the goal has them.
    met: BTreeSet<&'s LiveId>,
    /// This run's copy of each wanted object that has one.
    copies: BTreeMap<&'s LiveId, &'s LiveId>,
    /// The live objects that are to be deleted: removals, and what ended runs have left.
    going: BTreeSet<&'s LiveId>,
}

impl<'s> Standing<'s> {
    pub fn new(live: &'s Snapshot, goal: &'s Goal) -> Self {
        let is_met = |(id, wanted): &(&LiveId, &Wanted)| match id.class() {
            class if class.is_gatekeepers() => {
                live.get(id).is_some_and(|object| wanted.is_met_by(class, object))
            }
            _ => wanted.sending == Sending::Nothing,
        };
        let met = goal.objects.iter().filter(is_met).map(|(id, _)| id).collect();
        let (mut copies, mut going) = (BTreeMap::new(), BTreeSet::new());
        for (id, object) in live.iter() {
            if RunId::of(object).as_ref() == Some(&goal.run) {
                let real = live.original_of(id);
                let real = real.and_then(|real| goal.objects.get_key_value(&real));
                // The probe names a template too, but is no copy of it.
                let real = real.filter(|(_, wanted)| match id.class() {
                    Class::Template => {
                        live::defined_kind(object)
                            == goal.run.kind_for(live::defined_kind(&wanted.object))
                    }
                    _ => true,
                });
                copies.extend(real.map(|(real, _)| (real, id)));
            } else if goal.removals.contains(id) || goal.ends(object) {
                going.insert(id);
            }
        }
        Self { live, goal, met, copies, going }
    }

    pub(super) fn wanted(&self, class: Class) -> impl Iterator<Item = &'s LiveId> + use<'s> {
        self.goal.objects.keys().filter(move |id| id.class() == class)
    }

    /// Constraints and expansion templates, which both add to what is denied.
    pub(super) fn wanted_checks(&self) -> impl Iterator<Item = &'s LiveId> + use<'s> {
        self.wanted(Class::Expansion).chain(self.wanted(Class::Constraint))
    }

    pub(super) fn is_live(&self, id: &LiveId) -> bool {
        self.live.objects.contains_key(id)
    }

    pub fn is_met(&self, id: &LiveId) -> bool {
        self.met.contains(id)
    }

    /// Whether this is no constraint, or one whose template is not to be written any more.
    pub(super) fn has_its_template(&self, id: &LiveId) -> bool {
        id.class() != Class::Constraint || {
            let template = LiveId::template(&id.kind.kind);
            self.is_met(&template) || !self.goal.objects.contains_key(&template)
        }
    }

    /// Whether the real object does what the goal says.
    pub fn is_real(&self, id: &LiveId) -> bool {
        self.is_met(id) && self.has_its_template(id)
    }

    /// Whether nothing is left to write of it.
    pub(super) fn is_sent(&self, id: &LiveId) -> bool {
        self.is_real(id) && self.goal.objects[id].sending == Sending::Nothing
    }

    pub(super) fn copy_of(&self, id: &LiveId) -> Option<&'s LiveId> {
        self.copies.get(id).copied()
    }

    pub(super) fn copies(&self) -> impl Iterator<Item = &'s LiveId> {
        self.copies.values().copied()
    }

    pub(super) fn going(&self, class: Class) -> impl Iterator<Item = &'s LiveId> {
        self.going.iter().copied().filter(move |id| id.class() == class)
    }

    pub fn is_going(&self, id: &LiveId) -> bool {
        self.going.contains(id)
    }

    /// Whether it is live in a form that the change ends.
    pub(super) fn is_old(&self, id: &LiveId) -> bool {
        self.is_going(id)
            || (self.is_live(id) && self.goal.objects.contains_key(id) && !self.is_real(id))
    }

    pub(super) fn old(&self, class: Class) -> impl Iterator<Item = &'s LiveId> {
        self.live.of_class(class).map(|(id, _)| id).filter(|id| self.is_old(id))
    }

    pub(super) fn has_old_checks(&self) -> bool {
        self.old(Class::Constraint).chain(self.old(Class::Expansion)).next().is_some()
    }

    /// The object to wait for before a wanted one is relied on: itself, or its copy.
    pub(super) fn cover(&self, id: &'s LiveId) -> Option<&'s LiveId> {
        if self.is_real(id) { Some(id) } else { self.copy_of(id) }
    }

    /// Whether something that is stored does all that the wanted object will.
    pub(super) fn is_covered(&self, id: &'s LiveId) -> bool {
        self.cover(id).is_some()
            || self.goal.objects[id].goes_last
            || match id.class() {
                Class::Constraint => self.compared(id, weakening::covers),
                Class::Setting => self.is_widened(id),
                _ => false,
            }
    }

    /// Whether the wanted constraint does all that the live one does.
    pub(super) fn only_strengthens(&self, id: &LiveId) -> bool {
        id.class() == Class::Constraint
            && self.compared(id, |live, new| weakening::covers(new, live))
    }

    fn compared(&self, id: &LiveId, holds: impl Fn(&Value, &Value) -> bool) -> bool {
        let live = self.live.get(id).filter(|live| !trial::is_paused(live));
        live.filter(|_| self.has_its_template(id)).is_some_and(|live| {
            let mut new = self.goal.objects[id].object.clone();
            live::set(&mut new, &["spec"], self.goal.objects[id].spec.clone());
            holds(live, &new)
        })
    }

    /// The `spec` with which a wanted setting serves the old policy too.
    pub(super) fn widened(&self, id: &LiveId) -> Option<Value> {
        let old = self.live.get(id).map_or(&Value::Null, |object| &object["spec"]);
        let has_data = id.class() == Class::Setting
            && (self.live.of_class(Class::Constraint))
                .any(|(each, _)| self.live.template_of(each).is_some_and(spec::may_read_inventory));
        settings::widened(id, old, &self.goal.objects[id].spec, has_data)
    }

    fn is_widened(&self, id: &LiveId) -> bool {
        let both = self.live.get(id).zip(self.widened(id));
        both.is_some_and(|(live, both)| settings::has_same_effect(id, &live["spec"], &both))
    }

    /// The wanted constraints whose code may read synced data.
    pub fn readers(&self) -> impl Iterator<Item = &'s LiveId> {
        self.wanted(Class::Constraint)
            .filter(|id| self.goal.template_of(id, self.live).is_some_and(spec::may_read_inventory))
    }

    /// Whether every real template, constraint and mutator is as the goal has it.
    pub fn is_switched(&self) -> bool {
        let mut policy = self.goal.objects.keys();
        !self.has_old_checks() && policy.all(|id| !id.class().has_reports() || self.is_real(id))
    }
}
