//! How the verdicts on one object differ between the old policy and the new.

use indexmap::IndexMap;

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
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Denied, Self::Warned, Self::Allowed];
}

/// One constraint's verdict on one object changes.
pub struct Shift {
    pub direction: Direction,
    pub constraint: LiveId,
    pub object: LiveId,
    /// The topmost owner, or the object itself.
    pub workload: LiveId,
    /// Where the object is written, unless it is live.
    pub file: Option<String>,
    /// The new action and messages; for what is newly allowed, the old ones.
    pub action: Action,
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
        Self { shifts, unjudged: unjudged.into_values().collect() }
    }

    pub fn has_shifts(&self) -> bool {
        !self.shifts.is_empty()
    }

    /// Notes in `gaps` what gave no verdict on `object`.
    pub fn into_shifts(self, object: &LiveId, gaps: &mut Gaps) -> impl Iterator<Item = Shift> {
        for (policy, reason) in self.unjudged {
            gaps.of_object(Some(id_of(policy)), object, &reason);
        }
        self.shifts.into_iter().map(|(direction, objection)| Shift {
            direction,
            constraint: id_of(objection.constraint),
            object: object.clone(),
            workload: object.clone(),
            file: None,
            action: objection.action,
            messages: objection.messages.iter().map(ToString::to_string).collect(),
        })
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
        sides.iter().any(|side| side.policies.find(each.constraint).is_none())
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
