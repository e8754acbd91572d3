//! Writes files: all of them or none, and never outside the target folder.

mod disk;
mod journal;
mod output;
mod transaction;

pub use journal::{refuse_if_interrupted, take_over};
pub use output::OutputFolder;
pub use transaction::Transaction;

use crate::krm::RelPath;

/// Whether this is our own bookkeeping, and no part of a package.
pub fn is_own_file(path: &RelPath) -> bool {
    [journal::FOLDER, output::MANIFEST].contains(&path.file_name())
}
