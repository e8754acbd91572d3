//! The fewest commits that make a change safely: the shortest way up a ladder, with each stride replayed.

use std::rc::Rc;

use strum::IntoEnumIterator;

use super::ladder::{Ladder, Means};
use super::moment::{End, Moment};
use super::order::Order;
use super::risk::Risk;
use super::run::{gaps, risks};
use crate::change::compatibility::is_taken_by;
use crate::change::revision::{Declared, Revision};
use crate::finding::listing;
use crate::gatekeeper::Class;
use crate::krm::annotations::DEPENDS_ON;
use crate::krm::depends_on;
use crate::live::{self, LiveId, same};

pub struct Commit {
    /// The package after it.
    pub revision: Revision,
    pub edits: Vec<String>,
}

/// `found` are the risks of one commit. `None` where the two policies cannot be in force together.
pub fn fewest_commits(
    from: &Revision,
    to: &Revision,
    order: Order,
    found: &[Risk],
) -> Option<Vec<Commit>> {
    let (ends, mut best) = ([from, to].map(End::new), None::<Vec<Commit>>);
    for means in Means::iter() {
        let ladder = Ladder::new(from, to, found, means);
        let way = shortest_way(&ladder.rungs, &ends, order);
        if let Some(way) =
            way.filter(|way| best.as_ref().is_none_or(|best| way.len() - 1 < best.len()))
        {
            let commit = |pair: &[&Revision]| Commit {
                revision: pair[1].clone(),
                edits: edits(pair[0], pair[1], &ladder),
            };
            best = Some(way.windows(2).map(|pair| loosened(commit(pair), [from, to])).collect());
        }
        if best.as_ref().is_some_and(|best| best.len() <= 2) {
            break;
        }
    }
    best
}

fn shortest_way<'l>(
    rungs: &'l [Revision],
    ends: &[End<'_>; 2],
    order: Order,
) -> Option<Vec<&'l Revision>> {
    let (first, rest) = rungs.split_first()?;
    let mut ways = vec![vec![first]];
    for (at, rung) in rest.iter().enumerate() {
        let is_last = at + 1 == rest.len();
        if is_last || (is_valid(rung, ends) && gaps(&Moment::at_rest(ends, rung)).is_empty()) {
            let is_safe = |way: &&Vec<&Revision>| {
                way.last().is_some_and(|last| is_safe_stride(last, rung, order))
            };
            let way = ways.iter().find(is_safe).map(|way| [&way[..], &[rung]].concat());
            if is_last {
                return way;
            }
            ways.extend(way);
            ways.sort_by_key(Vec::len);
        }
    }
    None
}

/// Whether each template takes its constraints, as far as it does at either end.
fn is_valid(rung: &Revision, ends: &[End<'_>; 2]) -> bool {
    rung.of_class(Class::Constraint).all(|(id, constraint)| {
        let Some(template) = rung.template_of(id) else { return true };
        let has_both = |end: &End<'_>| {
            end.revision.get(id).is_some_and(|it| it.is_same(constraint))
                && end.revision.template_of(id).is_some_and(|it| it.is_same(template))
        };
        ends.iter().any(has_both) || is_taken_by(&template.object, &constraint.object)
    })
}

/// Takes out of `commit` each depends-on entry that names what only the ends have.
fn loosened(mut commit: Commit, ends: [&Revision; 2]) -> Commit {
    let rung = commit.revision.clone();
    let has = |revision: &Revision, entry| {
        revision.iter().any(|(id, _)| Some(id.identity()) == depends_on::parse(entry))
    };
    for (id, version) in rung.iter() {
        let entries =
            depends_on::entries(live::annotation(&version.object, DEPENDS_ON).unwrap_or_default());
        let (absent, kept): (Vec<_>, Vec<_>) =
            entries.partition(|entry| !has(&rung, entry) && ends.iter().any(|end| has(end, entry)));
        if !absent.is_empty() {
            let mut object = version.object.clone();
            live::set(&mut object, &["metadata", "annotations", DEPENDS_ON], kept.join(","));
            commit.revision.set(id, Some(&Rc::new(Declared::new(object, version.turn))));
            commit.edits.push(format!(
                "for now, leave {} out of the depends-on of {id}",
                listing(absent, "and")
            ));
        }
    }
    commit
}

fn is_safe_stride(from: &Revision, to: &Revision, order: Order) -> bool {
    [order]
        .into_iter()
        .chain(order.at_worst())
        .all(|it| risks(from, to, it).iter().all(|risk| risk.cause.is_final()))
}

fn edits(before: &Revision, after: &Revision, ladder: &Ladder) -> Vec<String> {
    let draft = |revision: &Revision, id: &LiveId| {
        ladder
            .drafts
            .iter()
            .find(|it| revision.get(id).is_some_and(|own| Rc::ptr_eq(own, &it.version)))
    };
    let mut differing: Vec<_> = before.differing(after).collect();
    differing.sort_by_key(|id| id.class() as u8);
    let (mut edits, mut plain) = (
        Vec::new(),
        [("add", Vec::new()), ("update", Vec::new()), ("move", Vec::new()), ("delete", Vec::new())],
    );
    for id in differing {
        let how = draft(after, id)
            .map(|it| &it.how)
            .or(draft(before, id).and_then(|it| it.then.as_ref()));
        match (how, before.get(id), after.get(id)) {
            (Some(how), ..) => edits.push(how.clone()),
            (_, None, _) => plain[0].1.push(id),
            (_, Some(old), Some(new)) if same(&old.object, &new.object) => plain[2].1.push(id),
            (_, _, Some(_)) => plain[1].1.push(id),
            _ => plain[3].1.push(id),
        }
    }
    let plain = plain.iter().filter(|(_, ids)| !ids.is_empty());
    edits.extend(plain.map(|(verb, ids)| format!("{verb} {}", listing(ids, "and"))));
    edits
}
