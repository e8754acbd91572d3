//! How the verdicts on one object differ between the old policy and the new.

use indexmap::IndexMap;
use serde_json::Value;

use super::alteration::{Alteration, alterations};
use super::gaps::Gaps;
use super::side::{Side, id_of};
use crate::engine::judge::Judgement;
use crate::gatekeeper::action::Action;
use crate::gatekeeper::{self, Class};
use crate::krm::{Object, ObjectId};
use crate::live::LiveId;
use crate::secrets::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    Denied,
    /// It gets a warning or a dryrun violation that it did not get.
    Warned,
    Allowed,
    /// A mutator would set what it did not.
    Altered,
    /// It would set a field that cannot change, so that every update fails.
    Frozen,
}

impl Direction {
    pub const ALL: [Self; 5] =
        [Self::Denied, Self::Warned, Self::Allowed, Self::Altered, Self::Frozen];
}

/// What one constraint or mutator does to one object changes.
pub struct Shift {
    pub direction: Direction,
    pub policy: LiveId,
    pub object: LiveId,
    /// The topmost owner, or the object itself.
    pub workload: LiveId,
    /// Where the object is written, unless it is live.
    pub file: Option<String>,
    /// The new action and messages; for what is newly allowed, the old ones. A mutator has no action.
    pub action: Option<Action>,
    pub messages: Vec<String>,
}

/// All that one constraint has against an object, under its strongest action.
struct Objection<'a> {
    constraint: &'a Object<'a>,
    action: Action,
    messages: Vec<Message>,
}

#[derive(Default)]
pub struct Difference<'a> {
    shifts: Vec<(Direction, Objection<'a>)>,
    alterations: Vec<Alteration<'a>>,
    unjudged: Vec<(&'a Object<'a>, String)>,
}

impl<'a> Difference<'a> {
    /// `judge` gives the verdicts of one side.
    pub fn of(sides: &[Side<'a>; 2], judge: impl Fn(&Side<'a>) -> Judgement<'a>) -> Self {
        let mut unjudged = IndexMap::new();
        let [before, after] = sides.each_ref().map(|side| {
            let mut judgement = judge(side);
            for (policy, obstacle) in std::mem::take(&mut judgement.unjudged) {
                unjudged.insert(gatekeeper::identity(policy), (policy, obstacle.to_string()));
            }
            objections(judgement)
        });
        // Without its mutations or what it generates, no verdict on the object can be trusted.
        let is_sound = unjudged.values().all(|(policy, _)| Class::of(policy) == Class::Constraint);
        let mut shifts = if is_sound { shifts(before, after, sides) } else { Vec::new() };
        shifts.retain(|(_, each)| !unjudged.contains_key(&gatekeeper::identity(each.constraint)));
        Self { shifts, alterations: Vec::new(), unjudged: unjudged.into_values().collect() }
    }

    /// Also finds what the mutators newly do to the object.
    pub fn with_alterations(
        mut self,
        sides: &[Side<'a>; 2],
        object: &Value,
        is_live: bool,
    ) -> Self {
        match alterations(sides, object, is_live) {
            Ok(found) => self.alterations = found,
            Err((mutator, why)) => {
                let id = gatekeeper::identity(mutator);
                self.unjudged.retain(|(other, _)| gatekeeper::identity(other) != id);
                self.unjudged.push((mutator, why.to_string()));
            }
        }
        self
    }

    pub fn has_shifts(&self) -> bool {
        !self.shifts.is_empty() || !self.alterations.is_empty()
    }

    /// Notes in `gaps` what gave no verdict on `object`.
    pub fn into_shifts(self, object: &LiveId, gaps: &mut Gaps) -> impl Iterator<Item = Shift> {
        for (policy, reason) in self.unjudged {
            gaps.of_object(Some(id_of(policy)), object, &reason);
        }
        let shift = |direction, policy, action, messages| Shift {
            direction,
            policy,
            object: object.clone(),
            workload: object.clone(),
            file: None,
            action,
            messages,
        };
        let mut by_mutator = IndexMap::<_, Vec<_>>::new();
        for Alteration { mutator, how, fixed_field } in self.alterations {
            by_mutator.entry((Direction::Altered, id_of(mutator))).or_default().push(how);
            if let Some(field) = fixed_field {
                let why = format!("each update would change {field}, which cannot change");
                by_mutator.entry((Direction::Frozen, id_of(mutator))).or_default().push(why);
            }
        }
        let verdicts = self.shifts.into_iter().map(move |(direction, it)| {
            let messages = it.messages.iter().map(ToString::to_string).collect();
            shift(direction, id_of(it.constraint), Some(it.action), messages)
        });
        let mutations = by_mutator.into_iter();
        verdicts.chain(mutations.map(move |((direction, id), how)| shift(direction, id, None, how)))
    }
}

type Objections<'a> = IndexMap<ObjectId<'a>, Objection<'a>>;

fn objections(judgement: Judgement<'_>) -> Objections<'_> {
    let mut all = Objections::new();
    for violation in judgement.violations {
        let (constraint, action) = (violation.constraint, violation.action);
        let blank = || Objection { constraint, action, messages: Vec::new() };
        let objection = all.entry(gatekeeper::identity(constraint)).or_insert_with(blank);
        if objection.action.is_weaker_than(action) {
            *objection = blank();
        }
        objection.messages.extend((objection.action == action).then_some(violation.message));
    }
    all
}

fn shifts<'a>(
    before: Objections<'a>,
    after: Objections<'a>,
    sides: &[Side<'_>; 2],
) -> Vec<(Direction, Objection<'a>)> {
    let comes_or_goes = |each: &Objection<'_>| {
        sides.iter().any(|side| side.policies.constraints.find(each.constraint).is_none())
    };
    // One that goes while another comes and says the very same has only been renamed.
    let is_matched =
        |id: &ObjectId<'_>, each: &Objection<'_>, others: &Objections<'_>| match others.get(id) {
            Some(other) => !other.action.is_weaker_than(each.action),
            None => others.values().any(|other| {
                (other.action, &other.messages) == (each.action, &each.messages)
                    && comes_or_goes(each)
                    && comes_or_goes(other)
            }),
        };
    let gained = after.iter().map(|(id, each)| {
        let direction =
            if each.action == Action::Deny { Direction::Denied } else { Direction::Warned };
        (!is_matched(id, each, &before)).then_some(direction)
    });
    let lost = before.iter().map(|(id, each)| {
        (each.action == Action::Deny && !is_matched(id, each, &after)).then_some(Direction::Allowed)
    });
    let directions: Vec<_> = gained.chain(lost).collect();
    let all = directions.into_iter().zip(after.into_values().chain(before.into_values()));
    all.filter_map(|(direction, each)| Some((direction?, each))).collect()
}
