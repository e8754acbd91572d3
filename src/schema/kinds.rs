//! The schema of a whole object: of a built-in kind from its table, or of a custom one from its CRD.

use super::keyword::Type;
use super::model::{Additional, Dialect, Schema};
use crate::krm::builtin;
use crate::yaml::Node;

const METADATA: &str = "meta.v1.ObjectMeta";

impl<'a> Schema<'a> {
    /// `type_name` is one of [`builtin::types`].
    pub fn of_built_in(type_name: &'static str) -> Self {
        of_type(type_name, &mut Vec::new()).with_its_type()
    }

    /// `None` if this version of a CRD has no schema.
    pub fn of_custom(version: Node<'a>) -> Option<Self> {
        let written = version.dig(&["schema", "openAPIV3Schema"])?;
        let mut schema = Self::read(written, Dialect::Structural).with_its_type();
        schema.properties.insert("metadata", of_type(METADATA, &mut Vec::new()));
        schema.required.push("metadata");
        Some(schema)
    }

    /// All that is known of an object of any kind.
    pub fn of_any_kind() -> Self {
        let metadata = ("metadata", of_type(METADATA, &mut Vec::new()));
        let known = Self { required: vec!["metadata"], ..Self::of_fields([metadata]) };
        Self { keeps_unknown: true, ..known.with_its_type() }
    }

    fn with_its_type(mut self) -> Self {
        for name in ["apiVersion", "kind"] {
            self.properties.insert(name, of_type("string", &mut Vec::new()));
            self.required.push(name);
        }
        self
    }

    /// The schema of each item of a list, or of each value of a map.
    pub fn member(&self) -> Option<&Self> {
        match &self.additional {
            Additional::Allowed(each) => Some(each),
            _ => self.items.as_deref(),
        }
    }
}

/// `around` has the types that it lies in. One that holds itself ends there.
fn of_type<'a>(written: &'static str, around: &mut Vec<&'static str>) -> Schema<'a> {
    let of = |types| Schema { types, nullable: true, ..Schema::default() };
    if let Some(item) = written.strip_prefix("[]") {
        return Schema { items: Some(Box::new(of_type(item, around))), ..of(&[Type::Array]) };
    } else if let Some(value) = written.strip_prefix("{}") {
        let additional = Additional::Allowed(Box::new(of_type(value, around)));
        return Schema { additional, ..of(&[Type::Object]) };
    }
    let Some(fields) = builtin::fields_of(written).filter(|_| !around.contains(&written)) else {
        return match written {
            "boolean" => of(&[Type::Boolean]),
            "integer" => of(&[Type::Integer]),
            "number" => of(&[Type::Number]),
            "string" => of(&[Type::String]),
            "int-or-string" => of(&[Type::Integer, Type::String]),
            "quantity" => of(&[Type::Number, Type::String]),
            _ => Schema::anything(),
        };
    };
    around.push(written);
    let properties = fields.iter().map(|it| (it.name, of_type(it.of_type, around))).collect();
    around.pop();
    let required = fields.iter().filter(|it| !it.is_optional).map(|it| it.name).collect();
    Schema { properties, required, ..of(&[Type::Object]) }
}
