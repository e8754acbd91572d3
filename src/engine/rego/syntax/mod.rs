//! Rego's grammar, v0 and v1, as OPA's parser has it.

pub mod ast;
mod cursor;
mod lexer;
mod literals;
mod rules;
mod terms;

pub use cursor::{Cursor, MOST_LEVELS, SyntaxError, Trouble};
