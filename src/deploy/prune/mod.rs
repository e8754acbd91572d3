//! Deleting what has left the package, and nothing of anyone else's with it.

mod contents;
mod leftovers;

pub use leftovers::Leftovers;
