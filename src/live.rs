//! Objects as the cluster knows them: by an identity that outlives the package's text, and as JSON.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use crate::gatekeeper::{CONSTRAINTS, Class, TEMPLATE};
use crate::krm::{GroupKind, ObjectId};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A kind, in the version to ask for it by.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ApiKind {
    pub api_version: String,
    pub kind: String,
}

impl ApiKind {
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }

    pub fn templates() -> Self {
        Self::new(format!("{}/v1", TEMPLATE.group), TEMPLATE.kind)
    }

    pub fn constraints(kind: &str) -> Self {
        Self::new(format!("{CONSTRAINTS}/v1beta1"), kind)
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::new(self.api_version.rsplit_once('/').map_or("", |(group, _)| group), &self.kind)
    }

    pub fn named(&self, namespace: Option<&str>, name: &str) -> LiveId {
        LiveId {
            kind: self.clone(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
            class: Class::of_kind(self.group_kind()),
        }
    }
}

/// The version is only the one to ask by: it is no part of what makes two ids equal.
#[derive(Clone, Debug)]
pub struct LiveId {
    pub kind: ApiKind,
    pub namespace: Option<String>,
    pub name: String,
    class: Class,
}

impl LiveId {
    pub fn of(object: &Value) -> Self {
        let namespace = object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty());
        ApiKind::new(text(&object["apiVersion"]), text(&object["kind"]))
            .named(namespace, name(object))
    }

    /// Without the version.
    pub fn identity(&self) -> ObjectId<'_> {
        let (group_kind, namespace) = (self.kind.group_kind(), self.namespace.as_deref());
        ObjectId { group_kind, namespace, name: &self.name }
    }

    pub fn is_secret(&self) -> bool {
        self.kind.group_kind() == GroupKind::SECRET
    }

    pub fn class(&self) -> Class {
        self.class
    }

    /// The template that defines a kind of constraint.
    pub fn template(kind: &str) -> Self {
        ApiKind::templates().named(None, &kind.to_lowercase())
    }
}

impl Ord for LiveId {
    fn cmp(&self, other: &Self) -> Ordering {
        // The group costs a search, so it goes last.
        let by_kind = self.kind.kind.cmp(&other.kind.kind);
        by_kind
            .then_with(|| self.namespace.cmp(&other.namespace))
            .then_with(|| self.name.cmp(&other.name))
            .then_with(|| match self.kind.api_version == other.kind.api_version {
                true => Ordering::Equal,
                false => self.kind.group_kind().cmp(&other.kind.group_kind()),
            })
    }
}

impl PartialOrd for LiveId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for LiveId {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for LiveId {}

impl Hash for LiveId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for LiveId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity().fmt(out)
    }
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn annotation<'v>(object: &'v Value, key: &str) -> Option<&'v str> {
    object["metadata"]["annotations"][key].as_str()
}

pub fn label<'v>(object: &'v Value, key: &str) -> Option<&'v str> {
    object["metadata"]["labels"][key].as_str()
}

pub fn is_being_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// The kind that a template defines.
pub fn defined_kind(template: &Value) -> &str {
    text(&template["spec"]["crd"]["spec"]["names"]["kind"])
}

/// Before `v1`, a template's schema is a legacy one unless it says otherwise.
pub fn is_legacy(template: &Value) -> bool {
    let flag = &template["spec"]["crd"]["spec"]["validation"]["legacySchema"];
    flag.as_bool().unwrap_or(template["apiVersion"] != ApiKind::templates().api_version)
}

/// Null if there is nothing at `keys`.
pub fn at<'v>(object: &'v Value, keys: &[&str]) -> &'v Value {
    keys.iter().fold(object, |at, key| &at[*key])
}

/// Without status and the server's bookkeeping.
pub fn bare(object: &Value) -> Value {
    let mut object = object.clone();
    remove(&mut object, &["status"]);
    for key in ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"] {
        remove(&mut object, &["metadata", key]);
    }
    for key in [LAST_APPLIED, "deprecated.daemonset.template.generation"] {
        remove(&mut object, &["metadata", "annotations", key]);
    }
    for key in ["annotations", "labels"] {
        if object["metadata"][key].as_object().is_some_and(serde_json::Map::is_empty) {
            remove(&mut object, &["metadata", key]);
        }
    }
    object
}

/// What a client-side apply last sent.
pub fn last_applied(object: &Value) -> Option<Value> {
    serde_json::from_str(annotation(object, LAST_APPLIED)?).ok()
}

/// Whether `later` is no longer the object or the `spec` that `earlier` was. A new schema can prune
/// what is read, but only a write moves the generation.
pub fn was_rewritten(earlier: &Value, later: &Value) -> bool {
    let differs = |key: &str| earlier["metadata"][key] != later["metadata"][key];
    (differs("uid") || differs("generation")) && !same(&earlier["spec"], &later["spec"])
}

/// Sets a value, and makes mappings of whatever else is on the way to it.
pub fn set(object: &mut Value, keys: &[&str], value: impl Into<Value>) {
    let place = keys.iter().fold(object, |parent, key| {
        if !parent.is_object() {
            *parent = Value::Null;
        }
        &mut parent[*key]
    });
    *place = value.into();
}

pub fn remove(object: &mut Value, keys: &[&str]) {
    if let Some((last, parents)) = keys.split_last()
        && let Some(Value::Object(map)) =
            parents.iter().try_fold(object, |at, key| at.get_mut(*key))
    {
        map.shift_remove(*last);
    }
}

/// Equality as the API server sees it: a null field is no field.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => left
            .keys()
            .chain(right.keys().filter(|key| !left.contains_key(*key)))
            .all(|key| same(&a[key], &b[key])),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}
