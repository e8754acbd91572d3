//! From CEL's text to its tree.

mod macros;
mod parser;
mod tokens;
mod tree;

pub use parser::parse;
pub use tokens::is_reserved;
pub use tree::{Access, Call, Expr, Item, Kind, Loop, Purpose};
