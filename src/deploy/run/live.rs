//! Objects as the cluster knows them: by an identity that outlives the package's text, and as JSON.

use std::fmt;

use serde_json::Value;

use crate::gatekeeper::{CONSTRAINTS, Class, TEMPLATE};
use crate::krm::{GroupKind, ObjectId};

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
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LiveId {
    pub kind: ApiKind,
    pub namespace: Option<String>,
    pub name: String,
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
        Class::of_kind(self.kind.group_kind())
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
