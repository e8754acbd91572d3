//! What the replay cannot tell from the policy alone: whether a check moves out of code or parameters
//! that change. The objects at hand may show it. Otherwise it is unjudged.

use indexmap::IndexMap;

use super::advice::{Advice, CANNOT, Unsafe};
use super::handover::Doubt;
use super::order::Order;
use super::risk::{Cause, Risk};
use super::run::doubts;
use crate::change::effect::{Direction, Shift};
use crate::change::revision::Revision;
use crate::finding::{RuleId, counted};
use crate::live::LiveId;

/// A constraint that may take over a check too late.
pub struct Undecided {
    pub constraint: LiveId,
    pub reason: String,
}

/// Leaves out what an annotation accepts, and the constraints of `known`, which is reported already.
pub fn moving_checks(
    [from, to]: [&Revision; 2],
    order: Order,
    shifts: &[Shift],
    known: &[Unsafe],
) -> (Vec<Unsafe>, Vec<Undecided>) {
    let is_open = |id: &LiveId| {
        !to.accepts(from, id, RuleId::UnsafeChange)
            && !known.iter().any(|it| it.is_certain && it.risk.involved().any(|other| other == id))
    };
    let shifted = |direction, constraint: &LiveId| -> Vec<&LiveId> {
        let all = shifts.iter().filter(|it| it.direction == direction && it.policy == *constraint);
        all.map(|it| &it.object).collect()
    };
    let (mut shown, mut unshown) = (Vec::new(), IndexMap::<_, Vec<_>>::new());
    let mut all = doubts(from, to, order);
    all.retain(|it| is_open(&it.altered) && is_open(&it.later));
    for doubt in all {
        let let_go = shifted(Direction::Allowed, &doubt.altered);
        match shifted(Direction::Denied, &doubt.later).into_iter().find(|it| let_go.contains(it)) {
            Some(object) => shown.push(too_late(doubt, object, order)),
            None => unshown.entry(doubt.later).or_default().push(doubt.altered),
        }
    }
    let undecided = unshown.into_iter().filter_map(|(constraint, altered)| {
        let (first, others) = altered.split_first()?;
        let more = match others.len() {
            0 => String::new(),
            count => format!(" or {}", counted(count, "other")),
        };
        let reason = format!(
            "whether it takes over a check from {first}{more}, whose code or parameters {} changes first; that check would be off in between",
            order.controller.name()
        );
        Some(Undecided { constraint, reason })
    });
    (shown, undecided.collect())
}

fn too_late(Doubt { altered, later }: Doubt, object: &LiveId, order: Order) -> Unsafe {
    let text = format!(
        "{altered} stops denying {object} before {later} is in force, and for that time it would be admitted"
    );
    let advice = Advice {
        words: "make it two commits, and let each sync before the next:".to_owned(),
        commits: vec![
            format!("(1) bring {later} and its template."),
            format!("(2) change {altered} and its template."),
        ],
    };
    Unsafe {
        message: format!("{} {CANNOT}: {text}", order.controller.name()),
        risk: Risk {
            is_by_engine: true,
            ..Risk::new(Cause::Handover, &later, vec![altered], text)
        },
        advice,
        is_certain: true,
    }
}
