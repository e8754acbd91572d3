//! Builds overlays and charts with the user's own tools, and keeps the way back to their files.

mod chart_origin;
mod file;
mod helm;
mod job;
mod kustomize;
mod mirror;
mod output;
mod overlay_files;
mod overlay_origin;
mod plugin;

pub use file::File;
pub use helm::Chart;
pub use job::Job;
pub use kustomize::{BuildOptions, Network};
pub use output::{BuildFailure, BuildOutput};
pub use overlay_files::OverlayFiles;
