//! The planners of the split and of its inverse: which file each object ends up in, and what has to
//! follow it.

pub mod join;
mod kustomize;
mod line_patch;
mod pipelines;
mod places;
mod record;
mod split;
mod suites;
pub mod upstream;

pub use line_patch::LinePatch;
pub use places::FLUX_FILE;
pub use places::{Layout, Site};
pub use record::Record;
pub use split::plan_split;
