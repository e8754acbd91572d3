//! What makes two objects the same one. The version is no part of it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupKind<'a> {
    /// Empty for the core group.
    pub group: &'a str,
    pub kind: &'a str,
}

impl<'a> GroupKind<'a> {
    pub const fn new(group: &'a str, kind: &'a str) -> Self {
        Self { group, kind }
    }
}

impl GroupKind<'static> {
    pub const CONFIG_MAP: Self = Self::new("", "ConfigMap");
    pub const CRD: Self = Self::new("apiextensions.k8s.io", "CustomResourceDefinition");
    pub const NAMESPACE: Self = Self::new("", "Namespace");
    pub const SECRET: Self = Self::new("", "Secret");
}

impl fmt::Display for GroupKind<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group {
            "" => out.write_str(self.kind),
            group => write!(out, "{}.{group}", self.kind),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId<'a> {
    pub group_kind: GroupKind<'a>,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

/// The short form for messages: `Kind/name` or `Kind/namespace/name`.
impl fmt::Display for ObjectId<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            Some(namespace) => write!(out, "{}/{namespace}/{}", self.group_kind.kind, self.name),
            None => write!(out, "{}/{}", self.group_kind.kind, self.name),
        }
    }
}
