//! Constraints, and how they fit their templates.

pub mod constraint_api_version;
pub mod constraint_kind;
pub mod constraint_parameters;
pub mod matches_nothing;
pub mod missing_template;
