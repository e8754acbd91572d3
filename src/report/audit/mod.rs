//! What `gatefold audit` prints.

mod json;
mod ledger;
mod outline;

pub use json::json;
pub use ledger::Ledger;
pub use outline::{markdown, text};
