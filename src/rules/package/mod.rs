//! The files of a package, and who will see them.

pub mod flux;
mod flux_expressions;
mod flux_health;
pub mod flux_move;
pub mod flux_substitution;
pub mod kustomization_marker;
pub mod left_out;
pub mod missing_resource;
pub mod not_built;
pub mod nothing_checked;
pub mod setter_copies;
pub mod split;
pub mod stage;
pub mod stray_config;
pub mod upstream;
