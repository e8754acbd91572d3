//! Compiles a template's Rego and CEL as Gatekeeper would, says what the code reads, and judges
//! objects by it.
//!
//! These engines are not Gatekeeper's own, so they err on the side of silence: what they cannot
//! judge is a [`Verdict::Unjudged`] or an [`Obstacle`], never a refusal or a violation.

mod cel;
mod contain;
mod fault;
mod go;
pub mod judge;
mod obstacle;
mod particulars;
mod patterns;
mod reads;
mod rego;

#[cfg(feature = "fuzzing")]
pub use cel::oracle::check_expression;
pub use cel::{RuleOutcome, SchemaRules, compile_cel};
pub use fault::{CodeFault, Spot, Verdict};
pub use obstacle::Obstacle;
pub use reads::{Compiled, KindTest, Manner, Read, Reads, Root, Step};
pub use rego::compile_rego;
#[cfg(feature = "fuzzing")]
pub use rego::oracle::run_briefly;
