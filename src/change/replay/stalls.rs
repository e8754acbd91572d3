//! Where a sync stops for good, or ends otherwise than the package says.

use super::order::Order;
use super::risk::{Cause, Risk};
use crate::applier::Ordering;
use crate::change::compatibility::{Harm, harms};
use crate::change::effect::{Direction, Effect, Sample};
use crate::change::revision::Revision;
use crate::change::spec::is_same_schema;
use crate::finding::listing;
use crate::gatekeeper::action::{self, Action, Point};
use crate::gatekeeper::{Class, Template};
use crate::live::LiveId;
use crate::yaml::Path;

pub struct Sync<'r> {
    pub order: Order,
    pub from: &'r Revision,
    pub to: &'r Revision,
}

impl Sync<'_> {
    pub fn risks(&self) -> Vec<Risk> {
        let mut found = self.moves();
        for (id, old) in self.from.of_class(Class::Template) {
            match self.to.get(id) {
                None if self.is_pruned(id) => found.extend(self.with_its_constraints(id)),
                Some(new) if !is_same_schema(&old.object, &new.object) => {
                    found.extend(self.under_a_new_schema(id, [&old.object, &new.object]));
                }
                _ => {}
            }
        }
        found
    }

    fn is_pruned(&self, id: &LiveId) -> bool {
        let old = self.from.get(id).filter(|_| self.to.get(id).is_none());
        old.is_some_and(|old| self.order.prunes(old, [self.from, self.to]))
    }

    /// A later Kustomization has not yet put its own labels on the object when the earlier one prunes.
    fn moves(&self) -> Vec<Risk> {
        let all = self.from.iter().filter(|_| self.order.ordering == Ordering::FluxKustomizations);
        let moved = all.filter(|(id, old)| {
            self.to.get(id).is_some_and(|new| new.turn > old.turn)
                && self.order.prunes(old, [self.from, self.to])
        });
        let risk = |id: &LiveId| {
            let loss = match id.class() {
                Class::Namespace => ", with all that is in it,",
                Class::Crd | Class::Template => ", with all objects of its kind,",
                _ => "",
            };
            let text = format!(
                "{id} moves to another Kustomization, and the one that it leaves would prune it{loss} before that one has taken it over"
            );
            Risk::new(Cause::Stall, id, Vec::new(), text)
        };
        moved.map(|(id, _)| risk(id)).collect()
    }

    fn with_its_constraints(&self, template: &LiveId) -> Option<Risk> {
        let staying: Vec<_> = self.to.constraints_of(template).map(|(id, _)| id.clone()).collect();
        if let Some(first) = staying.first() {
            let text =
                format!("pruning {template} would delete {} with it", listing(&staying, "and"));
            let others = [template].into_iter().chain(&staying[1..]).cloned().collect();
            return Some(Risk::new(Cause::Orphan, first, others, text));
        }
        let turn = self.from.get(template)?.turn;
        let later = self
            .from
            .constraints_of(template)
            .filter(|(id, it)| it.turn > turn && self.is_pruned(id));
        let later: Vec<_> = later.map(|(id, _)| id.clone()).collect();
        let text = format!(
            "{template} is pruned before {}, and the later Kustomization can then fail for good on the unknown kind",
            listing(&later, "and")
        );
        (self.order.ordering == Ordering::FluxKustomizations && !later.is_empty())
            .then(|| Risk::new(Cause::Stall, template, later, text))
    }

    fn under_a_new_schema(
        &self,
        template: &LiveId,
        [old, new]: [&serde_json::Value; 2],
    ) -> Vec<Risk> {
        let mut found = Vec::new();
        for (id, constraint) in self.from.constraints_of(template) {
            let is_mistyped = |harm: &Harm| matches!(harm, Harm::Mistyped(..));
            let mistyped = || harms(old, new, &constraint.object)?.into_iter().find(is_mistyped);
            if self.is_pruned(id) && action::takes(&constraint.object, Action::Deny, Point::Webhook)
            {
                let text = format!(
                    "{id} is pruned just as this schema changes, when Gatekeeper can miss a deletion and go on enforcing it"
                );
                let risk = Risk::new(Cause::Stall, template, vec![id.clone()], text);
                found.push(risk.at(Path::of(&Template::SCHEMA_FIELD)));
            } else if self.to.get(id).is_some_and(|it| self.order.applies_on_server(it))
                && let Some(harm) = mistyped()
            {
                let text = format!(
                    "{} changes its type, so once the template has arrived every server-side apply of {id} would fail, and it would misjudge until the next commit",
                    harm.field()
                );
                let risk = Risk::new(Cause::Misfit, id, vec![template.clone()], text);
                found.push(Risk { is_of_a_type: true, ..risk.at(harm.field().clone()) });
            }
        }
        for (id, constraint) in
            self.to.constraints_of(template).filter(|(_, it)| self.order.compares_on_server(it))
        {
            let all = harms(new, old, &constraint.object).unwrap_or_default();
            if let Some(harm) = all.iter().find(|harm| !matches!(harm, Harm::Invalid(..))) {
                let field = harm.field().clone();
                let text = format!(
                    "server-side apply or diff holds {id} to the live schema, which does not take this {field}, so nothing would sync, not even the template"
                );
                found.push(Risk::new(Cause::Stall, id, vec![template.clone()], text).at(field));
            }
        }
        found
    }

    /// The objects of a step that the policy of `stored` denies and the new one admits. Config Sync
    /// goes on past a denial, and the others never reach the step that would end it.
    pub fn denials(&self, step: &[&LiveId], stored: &Revision) -> Vec<Risk> {
        let written =
            step.iter().filter(|id| !id.class().is_gatekeepers()).filter_map(|id| self.to.get(id));
        let sample = |object| Sample { object, file: String::new(), inventory: None };
        let samples: Vec<_> = written.map(|it| sample(it.object.clone())).collect();
        if samples.is_empty() || self.order.ordering == Ordering::DependsOn {
            return Vec::new();
        }
        let mut changes = stored.changes_to(self.to);
        changes.retain(|change| change.id.class().is_gatekeepers());
        let shifts = Effect::of([stored, self.to], &changes, &samples).shifts.into_iter();
        let risks = shifts.filter(|shift| shift.direction == Direction::Allowed).map(|shift| {
            let (object, constraint) = (&shift.object, &shift.policy);
            let text = format!("{object} is sent while {constraint} still denies it, so the sync would never reach the change that admits it");
            Risk { is_by_engine: true, ..Risk::new(Cause::Stall, object, vec![constraint.clone()], text) }
        });
        risks.collect()
    }
}
