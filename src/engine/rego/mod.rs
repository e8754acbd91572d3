//! Rego, as the OPA in Gatekeeper has it: `syntax` parses it, `lower` resolves its names, `link`
//! and `types` check it, `plan` orders it and `evaluate` runs it.

mod budget;
mod builtins;
mod compile;
mod data;
pub mod evaluate;
mod flow;
mod functions;
mod header;
mod json;
mod link;
mod lower;
mod needs;
mod parse;
mod plan;
mod scope;
mod syntax;
mod tree;
mod types;
mod value;

pub use compile::{compile, compile_rego};
