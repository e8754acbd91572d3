//! What `gatefold diff` prints.

mod json;
mod outline;
mod patch;
mod tally;
mod write;

pub use json::Spool;
pub use outline::Outline;
pub use tally::Tally;
pub use write::{markdown, text};
