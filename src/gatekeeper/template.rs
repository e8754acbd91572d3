//! A ConstraintTemplate, read as Gatekeeper reads it.

use crate::krm::Object;
use crate::schema::{Dialect, Schema};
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

    /// Before `v1`, a schema is a legacy one unless it says otherwise.
    pub fn dialect(self) -> Dialect {
        let flag = self.0.node.dig(&["spec", "crd", "spec", "validation", "legacySchema"]);
        match flag.and_then(Node::as_bool).unwrap_or(self.0.version() != "v1") {
            true => Dialect::Legacy,
            false => Dialect::Structural,
        }
    }

    pub fn takes_parameters(self) -> bool {
        self.schema().is_some() || self.dialect() == Dialect::Legacy
    }

    /// What its constraints' parameters are held to. `None` if it takes none.
    pub fn parameters(self) -> Option<Schema<'a>> {
        match self.schema() {
            Some(node) => Some(Schema::read(node, self.dialect())),
            None => self.takes_parameters().then(Schema::anything),
        }
    }
}
