//! All that can be said of a change from one revision to another, with no cluster.

use std::rc::Rc;

use serde_json::Value;

use super::effect::{Effect, Gap, Sample};
use super::replay::{Order, Undecided, Unsafe, moving_checks, unsafe_changes};
use super::revision::{Declared, Revision};
use super::weakening::{Weakening, weakenings};
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::live::LiveId;

pub struct Review<'r> {
    from: &'r Revision,
    to: &'r Revision,
    pub weakenings: Vec<Weakening>,
    pub effect: Effect,
    pub unsafe_changes: Vec<Unsafe>,
    pub undecided: Vec<Undecided>,
}

impl<'r> Review<'r> {
    /// The package's own objects are judged along with `samples`. `is_own` leaves out what is only
    /// lent to it.
    pub fn new(
        [from, to]: [&'r Revision; 2],
        order: Option<Order>,
        mut samples: Vec<Sample>,
        is_own: impl Fn(&LiveId) -> bool,
    ) -> Self {
        let changes = from.changes_to(to);
        let own =
            to.iter().filter(|(id, _)| [Class::Other, Class::Namespace].contains(&id.class()));
        samples.extend(own.map(|(_, it)| Sample {
            object: it.object.clone(),
            file: it.label.clone(),
            inventory: None,
        }));
        let mut effect = Effect::of([from, to], &changes, &samples);
        effect.unknown.retain(|(id, _)| is_own(id));
        let mut weakenings = weakenings(&changes);
        weakenings.retain(|it| is_own(&it.object));
        let replayed = order.map(|order| {
            let mut found = unsafe_changes(from, to, order);
            let (shown, undecided) = moving_checks([from, to], order, &effect.shifts, &found);
            found.extend(shown);
            (found, undecided)
        });
        let (unsafe_changes, undecided) = replayed.unwrap_or_default();
        effect.gaps.extend(undecided.iter().map(|it| Gap::of_policy(&it.constraint, &it.reason)));
        Self { from, to, weakenings, effect, unsafe_changes, undecided }
    }

    /// Judges a template's change by a constraint that only a suite has.
    pub fn add_test(&mut self, constraint: Value, samples: &[Sample]) {
        let (id, constraint) = (LiveId::of(&constraint), Rc::new(Declared::new(constraint, 0)));
        let template = LiveId::template(&id.kind.kind);
        let [from, to] = [self.from, self.to].map(|whole| {
            let mut alone = Revision::default();
            alone.versions = whole.versions;
            alone.set(&template, whole.get(&template));
            alone.set(&id, Some(&constraint));
            alone
        });
        let Effect { shifts, judged, gaps, .. } =
            Effect::of([&from, &to], &from.changes_to(&to), samples);
        self.effect.unknown.retain(|(id, _)| shifts.is_empty() || *id != template);
        self.effect.judged += judged;
        self.effect.shifts.extend(shifts);
        self.effect.gaps.extend(gaps);
    }

    /// The last version that the object has.
    pub fn latest(&self, id: &LiveId) -> Option<&'r Declared> {
        self.to.get(id).or(self.from.get(id)).map(|it| &**it)
    }

    pub fn accepts(&self, id: &LiveId, rule: RuleId) -> bool {
        self.to.accepts(self.from, id, rule)
    }
}
