//! What the packages of one repository mean to each other's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::pair::Pair;
use crate::change::Declared;
use crate::gatekeeper::{CONFIG, Class, SYNC_SET};
use crate::live::LiveId;
use crate::workspace::scan::distance;

/// An object that leaves one package for another is neither removed nor new. Where a third has it
/// too, the packages are for different clusters.
pub fn follow_moves(pairs: &mut [Pair]) {
    let mut homes = BTreeMap::<LiveId, [Vec<usize>; 2]>::new();
    for (at, pair) in pairs.iter().enumerate() {
        for side in [0, 1] {
            pair.revisions[side]
                .iter()
                .for_each(|(id, _)| homes.entry(id.clone()).or_default()[side].push(at));
        }
    }
    for (id, [before, after]) in homes {
        let (&[left], &[entered]) = (&before[..], &after[..]) else { continue };
        let Some(old) = pairs[left].revisions[0].get(&id).filter(|_| left != entered).cloned()
        else {
            continue;
        };
        // Flux runs the Kustomizations of two packages in any order.
        let are_apart = [left, entered].iter().all(|at| pairs[*at].has_own_kustomization);
        let away = if are_apart { in_turn(&old, i64::MAX) } else { Rc::clone(&old) };
        pairs[left].revisions[1].set(&id, Some(&away));
        let turn = pairs[entered].revisions[1].get(&id).map_or(0, |new| new.turn);
        pairs[entered].revisions[0].set(&id, Some(&in_turn(&old, turn)));
    }
}

fn in_turn(object: &Declared, turn: i64) -> Rc<Declared> {
    Rc::new(Declared::new(object.object.clone(), turn))
}

/// Gives each package the nearest template of each kind that it lacks, and the nearest Config.
pub fn lend(pairs: &mut [Pair]) {
    let all: Vec<_> =
        pairs.iter().map(|pair| (pair.path.clone(), pair.revisions.clone())).collect();
    let settings =
        all.iter().flat_map(|(_, sides)| sides).flat_map(|side| side.of_class(Class::Setting));
    let settings: BTreeSet<_> = settings
        .map(|(id, _)| id)
        .filter(|id| [CONFIG, SYNC_SET].contains(&id.kind.group_kind()))
        .collect();
    for pair in pairs {
        let constraints = pair.revisions.iter().flat_map(|side| side.of_class(Class::Constraint));
        let mut wanted: BTreeSet<_> =
            constraints.map(|(id, _)| LiveId::template(&id.kind.kind)).collect();
        wanted.extend(
            settings
                .iter()
                .filter(|_| !wanted.is_empty())
                .map(|id| (*id).clone())
                .collect::<Vec<_>>(),
        );
        wanted.retain(|id| pair.revisions.iter().all(|side| side.get(id).is_none()));
        for id in wanted {
            let lenders =
                all.iter().filter(|(_, sides)| sides.iter().any(|side| side.get(&id).is_some()));
            let Some((_, sides)) = lenders.min_by_key(|(path, _)| distance(path, &pair.path))
            else {
                continue;
            };
            for (own, theirs) in pair.revisions.iter_mut().zip(sides) {
                // Whoever applies it is taken to come first.
                own.set(&id, theirs.get(&id).map(|it| in_turn(it, i64::MIN)).as_ref());
            }
            pair.lent.insert(id);
        }
    }
}
