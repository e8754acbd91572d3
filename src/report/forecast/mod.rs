//! What `gatefold diff` prints.

mod json;
mod outline;
mod summary;
mod tally;

pub use json::Spool;
pub use tally::Tallies;
