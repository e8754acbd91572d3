//! Config Sync annotates each object with its inventory and its file, and lists it in a ResourceGroup
//! that has the name of the RootSync or RepoSync. It applies on the server side, by force.

use serde_json::Value;

use super::habits::{Controller, Holder, Record, SyncId, entry_of_fields, folder};
use crate::krm::config_sync::{BY_LABELS, BY_NAME};
use crate::krm::ownership::{KPT_KEEP, OWNING_INVENTORY, PART_OF};
use crate::krm::{GroupKind, RelPath, helm, kptfile};
use crate::live::{self, LiveId};

const PREFIXES: [&str; 2] = ["configmanagement.gke.io/", "configsync.gke.io/"];
const MANAGED: &str = "configmanagement.gke.io/managed";
const RESOURCE_ID: &str = "configsync.gke.io/resource-id";
const SOURCE_PATH: &str = "configmanagement.gke.io/source-path";
const MUTATION: &str = "client.lifecycle.config.k8s.io/mutation";
/// It never deletes these, and annotates them to that end.
const PROTECTED_NAMESPACES: [&str; 5] =
    ["default", "gatekeeper-system", "kube-node-lease", "kube-public", "kube-system"];

pub struct ConfigSync;

fn resource_id(id: &LiveId) -> String {
    let GroupKind { group, kind } = id.kind.group_kind();
    let namespace: String = id.namespace.iter().map(|name| format!("{name}_")).collect();
    format!("{group}_{}_{namespace}{}", kind.to_lowercase(), id.name)
}

impl Controller for ConfigSync {
    fn name(&self) -> &'static str {
        "Config Sync"
    }

    fn follow_command(&self) -> &'static str {
        "nomos status"
    }

    fn setup(&self, folder: &str) -> String {
        format!(
            "a RootSync must have {folder} as its spec.git.dir, with sourceFormat: unstructured"
        )
    }

    fn managers(&self) -> &'static [&'static str] {
        &["configsync.gke.io"]
    }

    fn undoes(&self, _: &str, _: &Value) -> bool {
        false
    }

    fn drops_nulls(&self) -> bool {
        false
    }

    fn guard(&self) -> Option<&'static str> {
        Some("admission-webhook.configsync.gke.io")
    }

    fn fills_in(&self) -> bool {
        true
    }

    fn creates_namespaces(&self) -> bool {
        true
    }

    fn sync_of(&self, object: &Value) -> Option<SyncId> {
        let (namespace, name) = live::annotation(object, OWNING_INVENTORY)?.split_once('_')?;
        let is_copy = live::annotation(object, RESOURCE_ID)
            .is_some_and(|noted| noted != resource_id(&LiveId::of(object)));
        (!is_copy).then(|| SyncId::with_inventory(namespace, name))
    }

    fn file_of(&self, object: &Value) -> Option<RelPath> {
        folder(live::annotation(object, SOURCE_PATH)?)
    }

    fn is_mark(&self, holder: Holder, key: &str, value: &str, _: &SyncId) -> bool {
        let has_prefix = PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        match holder {
            Holder::Labels => has_prefix || [helm::MANAGED_BY.0, PART_OF].contains(&key),
            Holder::Annotations => {
                (has_prefix && ![BY_LABELS, BY_NAME].contains(&key))
                    || [OWNING_INVENTORY, "config.kubernetes.io/origin"].contains(&key)
                    || (key, value) == KPT_KEEP[1]
            }
        }
    }

    fn leaves_alone(&self, desired: &Value, live: &Value) -> Option<&'static str> {
        let has = |object, key, value| live::annotation(object, key) == Some(value);
        let is_frozen = has(desired, MUTATION, "ignore") && has(live, MUTATION, "ignore");
        has(desired, MANAGED, "disabled").then_some(MANAGED).or(is_frozen.then_some(MUTATION))
    }

    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &[KPT_KEEP[1], KPT_KEEP[0]]
    }

    fn why_kept(&self, object: &Value) -> Option<String> {
        let id = LiveId::of(object);
        if id.kind.group_kind() == GroupKind::NAMESPACE && PROTECTED_NAMESPACES.contains(&&*id.name)
        {
            return Some("Config Sync never deletes this Namespace".to_owned());
        }
        let (key, _) =
            KPT_KEEP.iter().find(|(key, value)| live::annotation(object, key) == Some(value))?;
        Some(format!("it is annotated with {key}"))
    }

    fn record_kind(&self) -> GroupKind<'static> {
        kptfile::RESOURCE_GROUP
    }

    fn home(&self) -> &'static str {
        "config-management-system"
    }

    fn read(&self, record: &Value) -> Record {
        let entries = live::items(&record["spec"]["resources"]).iter().map(entry_of_fields);
        let namespace = record["metadata"]["namespace"].as_str();
        Record {
            entries: Some(entries.collect()),
            // A RepoSync keeps to its own namespace.
            default_namespace: Some(
                namespace.filter(|own| *own != self.home()).unwrap_or("default").to_owned(),
            ),
            ..Record::default()
        }
    }
}
