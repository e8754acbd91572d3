//! The other objects that a verdict can depend on: Namespaces, and what `data.inventory` holds.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use serde_json::Value;

use super::custom_kinds::CustomKinds;
use super::review::placed;
use crate::engine::rego::evaluate::Data;
use crate::gatekeeper::{Gvk, Subject};
use crate::krm::complete::{Cluster, Draw, Settings, decode, receive};
use crate::krm::{GroupKind, Object};
use crate::schema::stored;
use crate::yaml::Node;

pub struct Surroundings<'a> {
    /// Tells an engine whether it has these loaded already.
    pub(super) number: u64,
    /// Whether it is a test case's, whose objects are all taken as they are written.
    pub(super) is_of_a_suite: bool,
    pub(super) settings: Settings,
    pub(super) custom_kinds: CustomKinds,
    namespaces: HashMap<String, Value>,
    /// By apiVersion and kind.
    shelves: BTreeMap<(String, String), Shelf<'a>>,
}

/// The objects of one kind. They are converted only if a template looks at that kind.
#[derive(Default)]
struct Shelf<'a> {
    /// By namespace and name.
    objects: BTreeMap<String, BTreeMap<String, Kept<'a>>>,
    document: OnceLock<Data>,
}

enum Kept<'a> {
    /// It is given the API server's defaults if it `is_decoded`.
    Written {
        node: Node<'a>,
        is_decoded: bool,
    },
    Converted(Data),
}

impl Default for Surroundings<'_> {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        Self {
            number,
            is_of_a_suite: false,
            settings: Settings::default(),
            custom_kinds: CustomKinds::default(),
            namespaces: HashMap::default(),
            shelves: BTreeMap::new(),
        }
    }
}

impl<'a> Surroundings<'a> {
    pub fn of_a_suite() -> Self {
        Self { is_of_a_suite: true, ..Self::default() }
    }

    /// `namespace` is the one that the object is in, whether it says so or not.
    pub fn add(&mut self, object: &Object<'a>, namespace: &str) {
        let is_read_at_once = [GroupKind::NAMESPACE, GroupKind::CRD].contains(&object.group_kind)
            || Settings::takes(object.group_kind);
        if is_read_at_once || namespace != object.namespace {
            return self.add_manifest(placed(object, namespace));
        }
        let kept = Kept::Written { node: object.node, is_decoded: !self.is_of_a_suite };
        self.keep(Gvk::new(object.api_version, object.kind()), namespace, object.name, kept);
    }

    pub fn add_manifest(&mut self, mut object: Value) {
        if !self.is_of_a_suite {
            decode(&mut object);
        }
        if Subject(&object).is_namespace() {
            self.add_namespace(&object);
        }
        if Subject(&object).gvk().group_kind() == GroupKind::CRD {
            self.custom_kinds.add(&object);
        }
        self.add_setting(&object);
        self.add_live(&object);
    }

    pub fn add_live(&mut self, object: &Value) {
        let (subject, kept) = (Subject(object), Kept::Converted(Data::new(object)));
        self.keep(subject.gvk(), subject.namespace(), subject.name(), kept);
    }

    /// Makes it known to the API server's admission plugins, if they read its kind.
    pub fn add_setting(&mut self, object: &Value) {
        if Settings::takes(Subject(object).gvk().group_kind()) {
            self.settings.add(object.clone());
        }
    }

    /// A manifest as the API server sends it to the mutating webhook.
    pub fn sent_to_mutators(&self, manifest: &Value) -> Value {
        let mut object = manifest.clone();
        if !self.is_of_a_suite {
            receive(&mut object, &Cluster { settings: &self.settings, draw: &Draw::default() });
        }
        object
    }

    /// Makes it known as a home, and leaves it out of the inventory.
    pub fn add_namespace(&mut self, object: &Value) {
        self.namespaces.insert(Subject(object).name().to_owned(), object.clone());
    }

    fn keep(&mut self, gvk: Gvk<'_>, namespace: &str, name: &str, kept: Kept<'a>) {
        let shelf = self.shelves.entry((gvk.api_version(), gvk.kind.to_owned())).or_default();
        shelf.objects.entry(namespace.to_owned()).or_default().insert(name.to_owned(), kept);
    }

    pub(super) fn has_secrets(&self) -> bool {
        let mut kinds = self.shelves.keys().map(|(version, kind)| Gvk::new(version, kind));
        kinds.any(|gvk| gvk.group_kind() == GroupKind::SECRET)
    }

    pub(super) fn labels_of(&self, namespace: &str) -> Option<&Value> {
        self.namespace(namespace).map(|object| &object["metadata"]["labels"])
    }

    pub(super) fn namespace(&self, name: &str) -> Option<&Value> {
        self.namespaces.get(name)
    }

    /// The parts of `data` that hold the kinds that are wanted.
    pub(super) fn documents(&self, is_wanted: impl Fn(Gvk<'_>) -> bool) -> Vec<Data> {
        let wanted =
            self.shelves.iter().filter(|((version, kind), _)| is_wanted(Gvk::new(version, kind)));
        let documents = wanted.map(|((version, kind), shelf)| {
            shelf.document.get_or_init(|| shelf.document(version, kind)).clone()
        });
        documents.collect()
    }
}

impl Shelf<'_> {
    fn document(&self, api_version: &str, kind: &str) -> Data {
        let under = |key, data| Data::of_fields([(key, data)]);
        let by_name = |objects: &BTreeMap<String, Kept<'_>>| {
            let objects = objects.iter().map(|(name, kept)| match kept {
                Kept::Written { node, is_decoded } => {
                    let mut object = stored(*node, None);
                    if *is_decoded {
                        decode(&mut object);
                    }
                    (&**name, Data::new(&object))
                }
                Kept::Converted(data) => (&**name, data.clone()),
            });
            under(api_version, under(kind, Data::of_fields(objects)))
        };
        let cluster = self.objects.get("").map(|objects| ("cluster", by_name(objects)));
        let namespaces = self.objects.iter().filter(|(namespace, _)| !namespace.is_empty());
        let namespaces: Vec<_> =
            namespaces.map(|(name, objects)| (&**name, by_name(objects))).collect();
        let namespaces =
            (!namespaces.is_empty()).then(|| ("namespace", Data::of_fields(namespaces)));
        under("inventory", Data::of_fields(cluster.into_iter().chain(namespaces)))
    }
}
