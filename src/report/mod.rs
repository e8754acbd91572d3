//! Output formats. Each is a plain function of the findings, and each escapes for its own reader.

pub mod audit;
pub mod cases;
mod collection;
mod diagnostic;
pub mod diff;
mod explanation;
pub mod fleet;
pub mod forecast;
pub mod github;
pub mod json;
mod junit;
mod layout;
pub mod lint;
mod patch;
pub mod plan;
pub mod results;
pub mod sarif;
mod sorter;
mod summary;
mod table;
pub mod text;
mod unified;
pub mod verdicts;

pub use collection::Collection;
pub use diagnostic::Diagnostic;
pub use layout::Print;
pub use summary::{base_line, file_counts, summary};

use crate::printable::is_unsafe;
pub use crate::printable::printable;
