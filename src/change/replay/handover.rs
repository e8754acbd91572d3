//! An old check has ended where a new one is not yet in force, so that what both deny is admitted.

use std::collections::BTreeSet;

use super::check::Check;
use super::moment::{End, Moment};
use super::overlap::{self, Spot};
use super::risk::{Cause, Risk};
use crate::finding::listing;
use crate::gatekeeper::Criteria;
use crate::live::LiveId;

/// `misfits` are reported already.
pub fn risks(moment: &Moment<'_>, misfits: &[&LiveId]) -> Vec<Risk> {
    let mut ended = not_in_force(moment.old, moment);
    let goes_on = |old: &Check<'_>| {
        moment.checks.get(old.id).is_some_and(|it| it.has_spec_of(old) && it.asks_the_same(old))
    };
    ended.retain(|old| !misfits.contains(&old.id) && !goes_on(old));
    let risks = not_in_force(moment.new, moment).into_iter().filter_map(|new| {
        let open: Vec<_> = ended.iter().filter_map(|old| Some((old, open_spot([old, new], moment)?))).collect();
        let Spot { kind, namespace } = open.first()?.1;
        let what = if kind.kind == "*" { "an object".to_owned() } else { format!("a {}", kind.kind) };
        let place = if namespace == "*" { String::new() } else { format!(" in {namespace}") };
        let endings = open.iter().map(|(old, _)| match moment.stored.get(old.id) {
            None => format!("{} is pruned", old.id),
            Some(_) => format!("{} is relaxed", old.id),
        });
        let text = format!(
            "{} before {} is in force, and for that time {what}{place} that both deny would be admitted",
            listing(endings, "and"),
            new.id,
        );
        Some(Risk::new(Cause::Handover, new.id, open.iter().map(|(old, _)| old.id.clone()).collect(), text))
    });
    risks.collect()
}

/// A constraint's code or parameters have changed before another kind is in force on the same objects.
/// Only an object can show whether a check goes from the one to the other.
#[derive(PartialEq, Eq, Hash)]
pub struct Doubt {
    pub altered: LiveId,
    pub later: LiveId,
}

pub fn doubts(moment: &Moment<'_>) -> Vec<Doubt> {
    let is_altered = |old: &&Check<'_>| {
        moment.checks.get(old.id).is_some_and(|it| !it.has_code_of(old) || !it.asks_the_same(old))
    };
    let altered: Vec<_> = moment.old.checks.values().filter(is_altered).collect();
    let mut awaited = not_in_force(moment.new, moment);
    awaited.retain(|new| !moment.checks.get(new.id).is_some_and(|it| it.covers(new)));
    let pairs = awaited.iter().flat_map(|new| altered.iter().map(move |old| (old, new)));
    let overlapping = pairs.filter(|(old, new)| {
        old.id.kind.kind != new.id.kind.kind
            && !overlap::shared([&old.criteria, &new.criteria], &[], &[]).is_empty()
    });
    overlapping.map(|(old, new)| Doubt { altered: old.id.clone(), later: new.id.clone() }).collect()
}

fn not_in_force<'r>(end: &'r End<'r>, moment: &Moment<'_>) -> Vec<&'r Check<'r>> {
    let is_in_force =
        |check: &Check<'_>| moment.checks.get(check.id).is_some_and(|it| it.is_same(check));
    end.checks.values().filter(|check| !is_in_force(check)).collect()
}

/// Where both select, and nothing does the work of either.
fn open_spot<'r>(pair: [&Check<'r>; 2], moment: &'r Moment<'r>) -> Option<Spot<'r>> {
    let both = pair.map(|it| &it.criteria);
    // A constraint whose parameters change is taken to go on, but for the values that it hands over.
    let handed_over: BTreeSet<_> = &pair[0].values & &pair[1].values;
    let stands_in = |check: &&Check<'_>| {
        pair.iter().any(|it| {
            check.asks_the_same(it) || (check.id == it.id && check.values.is_superset(&handed_over))
        })
    };
    let others: Vec<&Criteria<'_>> =
        moment.checks.values().filter(stands_in).map(|it| &it.criteria).collect();
    let mut spots = overlap::shared(both, &others, &[]).into_iter();
    spots.find(|spot| !others.iter().any(|other| overlap::takes_all(other, both, *spot)))
}
