//! A Config or a SyncSet that serves the old policy and the new at once.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::gatekeeper::labels::glob_matches;
use crate::gatekeeper::{CONFIG, Exclusions, Gvk, Process, SYNC_SET};
use crate::live::{self, ApiKind, LiveId, items};

/// Where in its `spec` a setting lists the kinds to sync.
fn sync_list(id: &LiveId) -> Option<&'static [&'static str]> {
    match id.kind.group_kind() {
        CONFIG => Some(&["sync", "syncOnly"]),
        SYNC_SET => Some(&["gvks"]),
        _ => None,
    }
}

fn kind_in(entry: &Value) -> ApiKind {
    let gvk = Gvk::read(entry);
    ApiKind::new(gvk.api_version(), gvk.kind)
}

pub(super) fn synced_by(id: &LiveId, spec: &Value) -> BTreeSet<ApiKind> {
    sync_list(id).iter().flat_map(|keys| items(live::at(spec, keys))).map(kind_in).collect()
}

/// What all the Configs and SyncSets among `objects` sync.
pub fn synced_kinds<'o>(
    objects: impl Iterator<Item = (&'o LiveId, &'o Value)>,
) -> BTreeSet<ApiKind> {
    objects.flat_map(|(id, object)| synced_by(id, &object["spec"])).collect()
}

pub(super) fn excluded(spec: &Value, process: Process) -> BTreeSet<&str> {
    Exclusions::of_spec(spec).globs(process).collect()
}

/// Whether two `spec`s sync and exempt the same, however they put it.
pub(super) fn has_same_effect(id: &LiveId, a: &Value, b: &Value) -> bool {
    synced_by(id, a) == synced_by(id, b) && has_same_exemptions(a, b)
}

pub(super) fn has_same_exemptions(a: &Value, b: &Value) -> bool {
    Process::iter().all(|process| excluded(a, process) == excluded(b, process))
}

/// `new`, with all that `old` syncs and exempts too. An exemption from `sync` takes data away, so
/// where the old policy `has_data` only those stay that both have. `None` for any other setting.
pub(super) fn widened(id: &LiveId, old: &Value, new: &Value, has_data: bool) -> Option<Value> {
    let (list, mut both) = (sync_list(id)?, new.clone());
    let known = synced_by(id, new);
    let lacking = items(live::at(old, list)).iter().filter(|each| !known.contains(&kind_in(each)));
    let all: Vec<_> = items(live::at(new, list)).iter().chain(lacking).cloned().collect();
    if !all.is_empty() {
        live::set(&mut both, list, all);
    }
    let covers = |globs: &BTreeSet<&str>, name: &str| globs.iter().any(|g| glob_matches(g, name));
    let exemption = |process: Process| {
        let (old, new) = (excluded(old, process), excluded(new, process));
        let names: Vec<_> = match process {
            Process::Sync if has_data => {
                old.union(&new).filter(|name| covers(&old, name) && covers(&new, name)).collect()
            }
            Process::Sync => new.iter().collect(),
            _ => old.union(&new).collect(),
        };
        (!names.is_empty())
            .then(|| json!({"processes": [process.to_string()], "excludedNamespaces": names}))
    };
    let entries = Process::iter().filter_map(exemption);
    let exemptions = json!({"match": entries.collect::<Vec<_>>()});
    if !has_same_exemptions(&exemptions, new) {
        live::set(&mut both, &["match"], exemptions["match"].clone());
    }
    Some(both)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_keep_their_data_and_their_exemptions() {
        let id = ApiKind::new("config.gatekeeper.sh/v1alpha1", "Config").named(None, "config");
        let config = |kind: &str, names: &[&str]| {
            json!({
                "sync": {"syncOnly": [{"version": "v1", "kind": kind}]},
                "match": [{"processes": ["*"], "excludedNamespaces": names}],
            })
        };
        let (old, new) = (config("A", &["kube-*", "old"]), config("B", &["kube-system", "new"]));
        let both = widened(&id, &old, &new, true).unwrap();
        assert_eq!(synced_by(&id, &both), ["A", "B"].map(|kind| ApiKind::new("v1", kind)).into());
        assert_eq!(
            excluded(&both, Process::Webhook),
            ["kube-*", "kube-system", "new", "old"].into()
        );
        assert_eq!(excluded(&both, Process::Sync), ["kube-system"].into());
        assert!(has_same_effect(&id, &widened(&id, &both, &new, true).unwrap(), &both));
        assert_eq!(widened(&id, &Value::Null, &new, false), Some(new.clone()));
        assert_eq!(widened(&id, &new, &new, true), Some(new));
    }
}
