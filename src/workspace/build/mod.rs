//! Builds overlays and charts with the user's own tools, and keeps the way back to their files.

mod chart_origin;
mod file;
mod helm;
mod kustomize;
mod output;
mod overlay_files;
mod overlay_origin;

pub use file::File;
pub use helm::Chart;
pub use kustomize::{Network, overlay};
pub use output::BuildFailure;
pub use overlay_files::OverlayFiles;
