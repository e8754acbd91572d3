//! kustomize-controller labels each object, lists it in the Kustomization's status, and prunes what
//! has both. It applies on the server side, by force.

use serde_json::{Value, json};

use super::habits::{Controller, Holder, Record, SyncId, entry, folder, non_empty, set_among};
use crate::krm::{GroupKind, RelPath};
use crate::live::{self, LiveId, items, text};

const NAME: &str = "kustomize.toolkit.fluxcd.io/name";
const NAMESPACE: &str = "kustomize.toolkit.fluxcd.io/namespace";
const STRATEGY: &str = "kustomize.toolkit.fluxcd.io/ssa";
const KEEP: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    (STRATEGY, "Ignore"),
];
/// What `spec.buildMetadata` adds.
const OF_THE_BUILD: [&str; 2] =
    ["config.kubernetes.io/origin", "alpha.config.kubernetes.io/transformations"];

pub struct Flux;

/// Flux takes each of its switches as a label too, and in any case.
fn has(object: &Value, (key, value): (&str, &str)) -> bool {
    let found = [live::label(object, key), live::annotation(object, key)];
    found.into_iter().flatten().any(|found| found.eq_ignore_ascii_case(value))
}

/// `namespace_name_group_kind`, with `__` for each colon of the name.
fn parse_entry(id: &str) -> Option<LiveId> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some(entry(group, kind, namespace, &name.replace("__", ":")))
}

impl Controller for Flux {
    fn name(&self) -> &'static str {
        "Flux"
    }

    fn follow_command(&self) -> &'static str {
        "flux get kustomizations --watch"
    }

    fn setup(&self, folder: &str) -> String {
        format!("a Flux Kustomization must have {folder} as its spec.path")
    }

    fn managers(&self) -> &'static [&'static str] {
        &["kustomize-controller"]
    }

    fn undoes(&self, manager: &str, object: &Value) -> bool {
        (manager.starts_with("kubectl") || manager == "before-first-apply")
            && !has(object, (STRATEGY, "Merge"))
    }

    fn drops_nulls(&self) -> bool {
        false
    }

    fn guard(&self) -> Option<&'static str> {
        None
    }

    fn fills_in(&self) -> bool {
        false
    }

    fn creates_namespaces(&self) -> bool {
        false
    }

    fn sync_of(&self, object: &Value) -> Option<SyncId> {
        Some(SyncId::with_inventory(live::label(object, NAMESPACE)?, live::label(object, NAME)?))
    }

    fn file_of(&self, _: &Value) -> Option<RelPath> {
        None
    }

    fn is_mark(&self, holder: Holder, key: &str, _: &str, _: &SyncId) -> bool {
        match holder {
            Holder::Labels => [NAME, NAMESPACE].contains(&key),
            Holder::Annotations => OF_THE_BUILD.contains(&key),
        }
    }

    fn leaves_alone(&self, desired: &Value, live: &Value) -> Option<&'static str> {
        let off = KEEP[1..].iter().find(|it| has(desired, **it) || has(live, **it));
        off.map(|(key, _)| *key).or(has(desired, (STRATEGY, "IfNotPresent")).then_some(STRATEGY))
    }

    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &KEEP
    }

    fn why_kept(&self, object: &Value) -> Option<String> {
        let (key, value) = KEEP.into_iter().find(|it| has(object, *it))?;
        Some(format!("it is marked with {key}: {value}"))
    }

    fn record_kind(&self) -> GroupKind<'static> {
        GroupKind::new("kustomize.toolkit.fluxcd.io", "Kustomization")
    }

    fn home(&self) -> &'static str {
        "flux-system"
    }

    fn read(&self, record: &Value) -> Record {
        let (spec, inventory) = (&record["spec"], &record["status"]["inventory"]);
        let entries = items(&inventory["entries"]).iter();
        let source = &spec["sourceRef"];
        let namespace = source["namespace"].as_str().or(record["metadata"]["namespace"].as_str());
        Record {
            entries: inventory
                .is_object()
                .then(|| entries.filter_map(|it| parse_entry(text(&it["id"]))).collect()),
            folders: vec![folder(text(&spec["path"]))],
            source: json!([source["kind"], namespace, source["name"]]),
            spares_all: (spec["prune"] == false).then_some("has prune: false"),
            is_suspended: spec["suspend"] == true,
            default_namespace: None,
            forced_namespace: non_empty(&spec["targetNamespace"]),
            metadata: spec["commonMetadata"].clone(),
            edits: set_among(spec, "spec", &["decryption", "images", "patches", "postBuild"]),
            additions: set_among(spec, "spec", &["components", "namePrefix", "nameSuffix"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_may_lack_a_group_or_a_namespace_and_have_colons() {
        for (id, wanted) in [
            ("_shop__Namespace", entry("", "Namespace", "", "shop")),
            ("shop_web_apps_Deployment", entry("apps", "Deployment", "shop", "web")),
            ("_a__b_rbac.io_ClusterRole", entry("rbac.io", "ClusterRole", "", "a:b")),
        ] {
            assert_eq!(parse_entry(id), Some(wanted));
        }
        assert_eq!(parse_entry("a_b"), None);
    }
}
