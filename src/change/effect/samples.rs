//! The effect of a change where there is no cluster: on the manifests that are at hand.

use serde_json::Value;

use super::gaps::{Gap, Gaps};
use super::scope::Scope;
use super::shift::{Difference, Shift};
use super::side::{Parsed, Side, has_a_say};
use crate::change::{Change, ChangeAction, Revision};
use crate::engine::Obstacle;
use crate::engine::judge::{ADMISSION_REVIEW, Judgement, Surroundings, Venue, on_all_cores};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::{Class, Subject};
use crate::krm::Object;
use crate::live::{self, LiveId};
use crate::yaml::Tree;

/// An object to judge, or an AdmissionReview.
#[derive(Clone, PartialEq)]
pub struct Sample {
    pub object: Value,
    pub file: String,
    /// What a test case gives it to look up. `None` if it stands among the other samples.
    pub inventory: Option<Vec<Value>>,
}

impl Sample {
    fn is_review(&self) -> bool {
        Subject(&self.object).gvk().group_kind() == ADMISSION_REVIEW
    }

    fn subject(&self) -> &Value {
        let inside = ["object", "oldObject"].map(|key| &self.object["request"][key]);
        inside.into_iter().find(|it| self.is_review() && it.is_object()).unwrap_or(&self.object)
    }
}

#[derive(Default)]
pub struct Effect {
    pub shifts: Vec<Shift>,
    pub judged: usize,
    pub gaps: Vec<Gap>,
    /// The policy whose code or parameters change, while no sample shows it.
    pub unknown: Vec<(LiveId, &'static str)>,
}

impl Effect {
    pub fn of(revisions: [&Revision; 2], changes: &[Change], samples: &[Sample]) -> Self {
        if !Scope::may_matter(changes) {
            return Self::default();
        }
        let mut gaps = Gaps::default();
        let policy = revisions.map(|revision| {
            let is_needed =
                |id: &LiveId| has_a_say(id.kind.group_kind()) || id.class() == Class::Crd;
            revision.iter().filter(|(id, _)| is_needed(id)).map(|(_, it)| &it.object).collect()
        });
        let parsed = Parsed::new(policy, &mut gaps);
        let objects = parsed.objects();
        let mut sides = [0, 1].map(|at| {
            let mut side =
                Side::new(&objects[at], &revisions[at].namespace, Venue::Package, Engine::Cel);
            // A version that only one revision gives is that of the cluster for both.
            side.policies.versions = revisions[at].versions.or(revisions[1 - at].versions);
            let others = samples.iter().filter(|it| it.inventory.is_none()).map(|it| &it.object);
            // A Namespace of the package has the labels of this side.
            let own = revisions[at].of_class(Class::Namespace).map(|(_, it)| &it.object);
            side.surroundings = with(Surroundings::default(), others.chain(own));
            side
        });
        let scope = Scope::new(changes, &mut sides);
        sides[1].note_refusals(&mut gaps);
        let is_selected = |sample: &&Sample| scope.selects(Subject(sample.subject()).gvk(), &sides);
        let selected: Vec<_> = samples.iter().filter(is_selected).collect();
        let differences = on_all_cores(&selected, |sample| {
            let own =
                sample.inventory.as_ref().map(|all| with(Surroundings::of_a_suite(), all.iter()));
            let difference = Difference::of(&sides, |side| {
                judge(side, sample, own.as_ref().unwrap_or(&side.surroundings))
            });
            match !sample.is_review() && scope.may_alter(Subject(&sample.object).gvk()) {
                true => {
                    let around = own.as_ref().unwrap_or(&sides[1].surroundings);
                    difference.with_alterations(
                        &sides,
                        &around.sent_to_mutators(&sample.object),
                        false,
                    )
                }
                false => difference,
            }
        });
        let mut shifts = Vec::new();
        for (sample, difference) in selected.iter().zip(differences) {
            let id = LiveId::of(sample.subject());
            let found = difference.into_shifts(&id, &mut gaps);
            shifts.extend(found.map(|shift| Shift { file: Some(sample.file.clone()), ..shift }));
        }
        let unknown =
            changes.iter().filter_map(|it| Some((it.id.clone(), unseen(it, &shifts)?))).collect();
        Self { shifts, judged: selected.len(), gaps: gaps.into_list(), unknown }
    }
}

fn with<'s, 'v>(
    mut surroundings: Surroundings<'s>,
    objects: impl Iterator<Item = &'v Value>,
) -> Surroundings<'s> {
    objects.for_each(|object| surroundings.add_manifest(object.clone()));
    surroundings
}

fn judge<'a>(side: &Side<'a>, sample: &Sample, surroundings: &Surroundings<'_>) -> Judgement<'a> {
    if !sample.is_review() {
        return side.judge(&sample.object, surroundings);
    }
    let judged = Tree::of_json(&sample.object).map_err(|error| error.message).and_then(|tree| {
        side.policies.judge_written(&Object::detached(tree.document(0).root()), "", surroundings)
    });
    judged.unwrap_or_else(|why| {
        let all = side.policies.constraints.iter();
        let unjudged = all.map(|each| (each.object, Obstacle::Unusable(why.clone()))).collect();
        Judgement { unjudged, ..Judgement::default() }
    })
}

/// What changes in the object, if no shift can be put down to it.
fn unseen(change: &Change, shifts: &[Shift]) -> Option<&'static str> {
    let after = change.after.as_ref().filter(|_| change.action() == ChangeAction::Update)?;
    let mut shifted = shifts.iter().map(|shift| &shift.policy);
    let has_new_parameters = change.alters(&["spec", "parameters"]);
    match change.id.class() {
        Class::Template if change.alters(&["spec", "targets"]) => (!shifted
            .any(|id| id.kind.kind == live::defined_kind(after)))
        .then_some("its code changes"),
        Class::Constraint if has_new_parameters => {
            (!shifted.any(|id| *id == change.id)).then_some("its parameters change")
        }
        Class::Mutator if has_new_parameters || change.alters(&["spec", "location"]) => (!shifted
            .any(|id| *id == change.id || id.class() == Class::Constraint))
        .then_some("what it sets changes"),
        _ => None,
    }
}
