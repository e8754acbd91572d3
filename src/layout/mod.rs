//! The planners of the split: which file each object ends up in, and what has to follow it.

mod kustomize;
mod pipelines;
mod places;
mod split;
mod suites;

pub use places::{FLUX_FILE, Layout, Site};
pub use split::plan_split;
