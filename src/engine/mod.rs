//! Compiles a template's Rego and CEL as Gatekeeper would, and says what the code reads.
//!
//! These engines are not Gatekeeper's own, so they err on the side of silence: what they cannot
//! judge is a [`Verdict::Unjudged`], never a refusal.

mod cel;
mod fault;
mod reads;
mod rego;

pub use cel::{RuleOutcome, compile_cel, compile_schema_rules, run_schema_rules};
pub use fault::{Fault, Spot, Verdict};
pub use reads::{Compiled, Read, Reads, Root, Step};
pub use rego::compile_rego;
