//! Where no order of writes keeps every verdict right, so that it has to be said beforehand.

use serde_json::Value;

use super::goal::Goal;
use super::snapshot::Snapshot;
use super::standing::Standing;
use super::{compatibility, settings};
use crate::finding::listing;
use crate::gatekeeper::label_selector::Requirement;
use crate::gatekeeper::{Class, Criteria};
use crate::live::{LiveId, same};

/// Each object that is the cause, with what can happen. `namespaces` has each live Namespace of the
/// package, with its new version.
pub fn hazards<'n>(
    live: &Snapshot,
    goal: &Goal,
    namespaces: impl Iterator<Item = (&'n Value, &'n Value)>,
) -> Vec<(LiveId, String)> {
    let now = Standing::new(live, goal);
    let mut found = Vec::new();
    let mut say = |id: &LiveId, text: &str| found.push((id.clone(), text.to_owned()));
    for id in compatibility::conflicting_old_mutators(&now) {
        say(id, "it conflicts with a new mutator and so goes first; for a moment neither mutates");
    }
    let lacking = |class| now.wanted(class).filter(|id| !now.is_real(id));
    if now.old(Class::Constraint).next().is_some() && lacking(Class::Constraint).next().is_some() {
        for old in now.old(Class::Mutator) {
            let contradicts = |new: &LiveId| {
                live.get(old).is_some_and(|old| disagree(&old["spec"], &goal.objects[new].spec))
            };
            if lacking(Class::Mutator).any(contradicts) {
                say(
                    old,
                    "the old and the new policy give its field different values; while both are in force, a constraint on that field can deny what either would admit",
                );
            }
        }
        for id in now.old(Class::Expansion).chain(lacking(Class::Expansion)) {
            say(
                id,
                "it changes together with constraints; for some seconds the constraints of one version judge what only the other expands",
            );
        }
    }
    let old = now.old(Class::Constraint).filter_map(|id| live.get(id));
    let new = lacking(Class::Constraint)
        .filter(|_| now.has_old_checks())
        .map(|id| &goal.objects[id].object);
    let selectors: Vec<_> = old.chain(new).map(|it| Criteria::of(it).namespace_labels).collect();
    for (before, after) in namespaces {
        let [old, new] = [before, after].map(|it| &it["metadata"]["labels"]);
        // A label that the package does not give may be someone else's, and stay.
        let is_moved = |it: &Requirement<'_>| {
            !new[it.key].is_null()
                && it.allows(old[it.key].as_str()) != it.allows(new[it.key].as_str())
        };
        if selectors.iter().flatten().any(is_moved) {
            say(
                &LiveId::of(after),
                "its labels change after a constraint that selects by them; until then the new policy goes by its old labels",
            );
        }
    }
    let readers: Vec<_> = now.readers().filter(|id| now.is_live(id)).collect();
    for id in now.old(Class::Setting).filter(|_| !readers.is_empty()) {
        let old = live.get(id).map_or(&Value::Null, |object| &object["spec"]);
        let new = goal.objects.get(id).map_or(&Value::Null, |wanted| &wanted.spec);
        let drops_a_kind = !settings::synced_by(id, old).is_subset(&settings::synced_by(id, new));
        if drops_a_kind || !settings::has_same_exemptions(old, new) {
            let readers = listing(&readers, "and");
            say(
                id,
                &format!(
                    "Gatekeeper empties and refills all synced data when a kind leaves it or an exemption changes; for that moment {readers} can misjudge"
                ),
            );
        }
    }
    found.sort();
    found.dedup();
    found
}

fn disagree(old: &Value, new: &Value) -> bool {
    old["location"] == new["location"] && !same(&old["parameters"], &new["parameters"])
}
