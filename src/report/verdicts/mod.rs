//! The verdicts on manifests. Text and JSON are written as they come, so that none is kept.

mod json;
mod junit;
mod text;

pub use json::json;
pub use junit::junit;
pub use text::{text, unexpanded};
