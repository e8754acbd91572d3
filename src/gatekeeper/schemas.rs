//! The schemas of Gatekeeper's own kinds, as `schemas.yaml` gives them.

use std::sync::LazyLock;

use crate::yaml::{Node, Tree};

pub const RELEASE: &str = "v3.23";

fn at(keys: &[&str]) -> Option<Node<'static>> {
    static SCHEMAS: LazyLock<Option<Tree>> =
        LazyLock::new(|| Tree::parse(include_str!("schemas.yaml").to_owned()).ok());
    SCHEMAS.as_ref()?.document(0).root().dig(keys)
}

/// The versions in which a kind is served, the preferred one first.
pub fn versions(kind: &str) -> Vec<&'static str> {
    at(&["kinds", kind]).map(|kind| kind.texts_at(&["versions"])).unwrap_or_default()
}

pub fn spec(kind: &str) -> Option<Node<'static>> {
    at(&["kinds", kind, "spec"])
}

pub fn constraint_spec() -> Option<Node<'static>> {
    at(&["constraint"])
}

pub fn source(engine: &str) -> Option<Node<'static>> {
    at(&["sources", engine])
}

pub fn metadata() -> Option<Node<'static>> {
    at(&["metadata"])
}
