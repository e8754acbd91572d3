//! Runs CEL that has been compiled.

mod chain;
mod gathering;
mod program;
mod walk;

pub(super) use program::usable_message;
pub use program::{Activation, CelProgram, Datum, Params};
pub(super) use walk::{Variables, Walk};
