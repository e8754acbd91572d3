//! ConstraintTemplates.

mod absent_field;
pub mod absent_input;
pub(super) mod absent_inventory;
pub mod bypass;
pub mod invalid_cel;
pub mod invalid_rego;
pub mod optional_field;
pub mod template_engine;
pub mod template_kind;
pub mod template_name;
pub mod template_schema;
pub mod template_targets;
