//! What `gatefold diff` prints.

mod json;
mod outline;
mod tally;

pub use json::Spool;
pub use outline::Outline;
pub use tally::Tally;
