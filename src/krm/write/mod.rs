//! Writes changes back, as the stream or as the files that the package was read from.

mod apart;
mod census;
mod files;
mod merge;
mod outcome;
mod section;
mod stream;

pub(super) use apart::apart;
pub use apart::gathered;
pub use census::Census;
pub use files::{File, Files, files};
pub use merge::{is_same_population, merged};
pub use outcome::InternalError;
pub(super) use section::{Section, sections};
pub use stream::stream;
