//! Rego, as the OPA in Gatekeeper has it: `syntax` parses it, `lower` resolves its names, `link`
//! checks its calls, `plan` orders it and checks its types, and `evaluate` runs it.

mod budget;
mod builtins;
mod compile;
mod conditions;
mod data;
pub mod evaluate;
mod flow;
mod functions;
mod futile;
mod header;
mod json;
mod link;
mod lower;
mod needs;
#[cfg(feature = "fuzzing")]
pub mod oracle;
mod parse;
mod plan;
mod scope;
mod shape;
mod syntax;
mod tree;
mod typing;
mod value;

pub use compile::{compile, compile_rego};
