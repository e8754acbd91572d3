//! Writes changes back, as the stream or as the files that the package was read from.

mod files;
mod section;
mod stream;

pub use files::{File, Files, files};
pub(super) use section::{Section, sections};
pub use stream::stream;
