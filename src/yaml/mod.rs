//! Lossless YAML: a tree of byte spans, and edits that become text splices.
//!
//! This layer knows nothing of Kubernetes objects, only how Kubernetes types a scalar.

mod document;
mod embedded;
mod emit;
mod encoding;
mod extract;
mod lenient;
mod lines;
mod merges;
mod node;
#[cfg(any(test, feature = "fuzzing"))]
pub mod oracle;
mod parse;
mod patch;
mod path;
mod pattern;
mod repeated_keys;
mod scalar;
mod splice;
mod text;
mod tolerant;
mod tree;
mod view;

pub use document::Document;
pub use emit::{Style, to_block, write_item};
pub use encoding::Encoding;
pub use lenient::MAX_INPUT_BYTES;
pub use lines::{LineIndex, Position};
pub use node::Node;
pub use patch::{Edit, Fragment, Patch};
pub use path::{Path, Trail};
pub use pattern::Pattern;
pub use scalar::{Scalar, go_float, split_exponent};
pub use tolerant::{RepeatedKey, Tolerance, is_template_action};
pub use tree::Tree;
pub use view::View;

/// Text that cannot be read or edited, and the byte at which the trouble starts.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub offset: usize,
    pub message: String,
}

impl Error {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}
