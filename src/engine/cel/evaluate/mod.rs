//! Runs CEL that has been compiled.

mod chain;
mod gathering;
mod program;
mod validator;
mod walk;

pub use program::{Activation, CelProgram, Datum, Params};
pub(super) use validator::usable_message;
pub(super) use walk::{Variables, Walk};
