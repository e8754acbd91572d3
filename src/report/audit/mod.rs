//! What `gatefold audit` prints.

mod json;
mod ledger;
mod outline;

pub use ledger::Ledger;
