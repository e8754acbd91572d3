//! Constraints, and how they fit their templates.

pub mod constraint_api_version;
pub mod constraint_kind;
pub mod constraint_parameters;
pub mod enforcement_action;
pub mod ignored_match;
pub mod invalid_selector;
pub mod matches_nothing;
pub mod missing_parameter;
pub mod missing_template;
pub mod misspelt_parameter;
pub mod self_denial;
pub mod wrong_workload;
