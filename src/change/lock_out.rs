//! Finds the old constraints that stand in the way of their own end.

use super::goal::Goal;
use super::snapshot::Snapshot;
use super::standing::Standing;
use crate::gatekeeper::Class;
use crate::live::LiveId;

/// The constraints that the message of a denial names, if the change ends every one of them. A
/// denial by any other is a verdict, and stands.
pub fn denials(message: &str, live: &Snapshot, goal: &Goal) -> Vec<LiveId> {
    let now = Standing::new(live, goal);
    deniers(message, live, |id| now.is_old(id))
}

/// The same, with `is_old` for what the change ends.
pub fn deniers(message: &str, live: &Snapshot, is_old: impl Fn(&LiveId) -> bool) -> Vec<LiveId> {
    let mut found = Vec::new();
    for (name, is_binding) in named_in(message) {
        let is_it = |id: &&LiveId| {
            // From Gatekeeper 3.22.1, a binding's name holds the kind too.
            id.name == name
                || (is_binding && name == format!("{}-{}", id.kind.kind.to_lowercase(), id.name))
        };
        let named: Vec<_> =
            live.of_class(Class::Constraint).map(|(id, _)| id).filter(is_it).collect();
        if named.is_empty() || !named.iter().all(|id| is_old(id)) {
            return Vec::new();
        }
        found.extend(named.into_iter().cloned());
    }
    found
}

/// Gatekeeper's webhook starts each line with `[name] `, and the API server names the binding.
fn named_in(message: &str) -> Vec<(&str, bool)> {
    if let Some((_, lines)) = message.split_once(" denied the request: ") {
        let names = lines.lines().filter_map(|line| line.strip_prefix('[')?.split_once("] "));
        return names.map(|(name, _)| (name, false)).collect();
    }
    let binding = message.split_once(" with binding 'gatekeeper-");
    Vec::from_iter(binding.and_then(|(_, rest)| Some((rest.split_once('\'')?.0, true))))
}
