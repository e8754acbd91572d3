//! Writes files: all of them or none, and never outside the target folder.

mod access;
mod difference;
mod disk;
mod journal;
mod lock;
mod output;
mod staging;
mod transaction;
mod working_copy;
mod write;

pub use difference::{FileMode, Version};
pub use disk::{MANIFEST, is_own_file};
pub use lock::Lock;
pub use output::OutputFolder;
pub use staging::refuse_if_interrupted;
pub use transaction::Transaction;
pub use working_copy::WorkingCopy;
