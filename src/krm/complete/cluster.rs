//! What completing an object takes from the cluster.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::Value;

use super::decoding::decode;
use super::json::text;
use crate::krm::GroupKind;

/// The objects that admission plugins read. One that is not here is taken to change nothing.
#[derive(Default)]
pub struct Settings(BTreeMap<(String, String), BTreeMap<String, Value>>);

impl Settings {
    /// Each of their kinds, with the kind that it bears on.
    const KINDS: [(GroupKind<'static>, &'static str); 6] = [
        (GroupKind::new("", "LimitRange"), "Pod"),
        (GroupKind::new("", "ServiceAccount"), "Pod"),
        (GroupKind::new("networking.k8s.io", "IngressClass"), "Ingress"),
        (GroupKind::new("node.k8s.io", "RuntimeClass"), "Pod"),
        (GroupKind::new("scheduling.k8s.io", "PriorityClass"), "Pod"),
        (GroupKind::new("storage.k8s.io", "StorageClass"), "PersistentVolumeClaim"),
    ];

    pub fn takes(kind: GroupKind<'_>) -> bool {
        Self::KINDS.iter().any(|(own, _)| *own == kind)
    }

    /// The kinds that are read when an object of the kind `created` is.
    pub fn kinds_for(created: &str) -> impl Iterator<Item = GroupKind<'static>> {
        Self::KINDS.into_iter().filter(move |(_, it)| *it == created).map(|(kind, _)| kind)
    }

    /// `object` is of a kind that it [takes](Self::takes).
    pub fn add(&mut self, mut object: Value) {
        decode(&mut object);
        let [mut namespace, name] =
            ["namespace", "name"].map(|key| text(&object["metadata"][key]).to_owned());
        // The classes have no namespace, whatever a manifest says.
        if object["apiVersion"] != "v1" {
            namespace.clear();
        }
        self.0
            .entry((text(&object["kind"]).to_owned(), namespace))
            .or_default()
            .insert(name, object);
    }
}

/// One of two stand-ins for whatever only the cluster can say, which lie far apart.
#[derive(Default)]
pub struct Draw {
    is_second: bool,
    drawn: Cell<Option<&'static str>>,
}

impl Draw {
    /// The other draw, with what this one has stood in for. `None` if that was nothing.
    pub fn other(&self) -> Option<(Self, &'static str)> {
        Some((Self { is_second: true, ..Self::default() }, self.drawn.get()?))
    }
}

pub struct Cluster<'c> {
    pub settings: &'c Settings,
    pub draw: &'c Draw,
}

impl Cluster<'_> {
    pub(super) fn all(
        &self,
        kind: &str,
        namespace: &str,
    ) -> impl Iterator<Item = &Value> + use<'_> {
        self.settings
            .0
            .get(&(kind.to_owned(), namespace.to_owned()))
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    pub(super) fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.settings.0.get(&(kind.to_owned(), namespace.to_owned()))?.get(name)
    }

    /// `what` completes "its verdict depends on ...".
    pub(super) fn draw<T>(&self, what: &'static str, [first, second]: [T; 2]) -> T {
        self.draw.drawn.set(Some(what));
        if self.draw.is_second { second } else { first }
    }
}
