//! Where the text of an object was written, when it is the output of a build.

use std::fmt::Debug;
use std::ops::Range;

use super::Object;
use crate::yaml::{Node, Path};

/// A place in an object as it was read.
pub struct Spot<'s> {
    pub object: &'s Object<'s>,
    pub field: &'s Path,
    /// A part of the field's text, as in a block of Rego.
    pub within: Option<Range<usize>>,
}

impl Spot<'_> {
    /// The same place in `node`, which is this object or an earlier form of it.
    pub fn range_in(&self, node: Node<'_>) -> Range<usize> {
        let inside = self.within.clone().and_then(|part| node.find(self.field)?.locate_text(part));
        inside.unwrap_or_else(|| node.locate(self.field))
    }
}

/// A place in a file that a person wrote.
pub struct Origin<'o> {
    pub label: &'o str,
    pub text: &'o str,
    /// `None` where only the file can be told.
    pub range: Option<Range<usize>>,
}

pub trait Provenance: Debug + Send + Sync {
    /// `built` is the text that the spot's object was read from.
    fn trace(&self, spot: &Spot<'_>, built: &str) -> Origin<'_>;
}
