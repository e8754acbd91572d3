//! ConstraintTemplates.

pub mod template_kind;
pub mod template_name;
pub mod template_schema;
pub mod template_targets;
