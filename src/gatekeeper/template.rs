//! A ConstraintTemplate, read as Gatekeeper reads it.

use crate::krm::Object;
use crate::yaml::Node;

#[derive(Clone, Copy)]
pub struct Template<'o, 'a>(pub &'o Object<'a>);

impl<'a> Template<'_, 'a> {
    pub const KIND_FIELD: [&'static str; 5] = ["spec", "crd", "spec", "names", "kind"];
    pub const SCHEMA_FIELD: [&'static str; 5] =
        ["spec", "crd", "spec", "validation", "openAPIV3Schema"];

    /// The kind of its constraints.
    pub fn kind(self) -> Option<&'a str> {
        self.0.node.text_at(&Self::KIND_FIELD).filter(|kind| !kind.is_empty())
    }

    /// The schema of its constraints' parameters.
    pub fn schema(self) -> Option<Node<'a>> {
        self.0.node.dig(&Self::SCHEMA_FIELD).filter(|schema| !schema.is_null())
    }

    /// A legacy schema need not be structural, and lets unknown parameters through.
    pub fn has_legacy_schema(self) -> bool {
        let flag = self.0.node.dig(&["spec", "crd", "spec", "validation", "legacySchema"]);
        flag.and_then(Node::as_bool).unwrap_or(self.0.version() != "v1")
    }
}
