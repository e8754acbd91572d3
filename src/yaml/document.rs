//! One document of a tree, with its markers and the comments around it.

use std::ops::Range;

use super::tree::DocumentSpan;
use super::{Error, Node, Tree, text};

impl Tree {
    /// A tree of one document.
    pub fn of_json(value: &serde_json::Value) -> Result<Self, Error> {
        Self::parse(value.to_string()).map_err(|(error, _)| error)
    }

    pub fn document(&self, index: usize) -> Document<'_> {
        Document { tree: self, index }
    }

    pub fn documents(&self) -> impl DoubleEndedIterator<Item = Document<'_>> + ExactSizeIterator {
        (0..self.documents.len()).map(|index| self.document(index))
    }
}

#[derive(Clone, Copy)]
pub struct Document<'t> {
    pub(super) tree: &'t Tree,
    pub index: usize,
}

impl<'t> Document<'t> {
    fn span(self) -> &'t DocumentSpan {
        &self.tree.documents[self.index]
    }

    pub fn root(self) -> Node<'t> {
        Node { tree: self.tree, id: self.span().root }
    }

    pub(super) fn range(self) -> Range<usize> {
        let next = self.tree.documents.get(self.index + 1);
        self.span().start..next.map_or(self.tree.text.len(), |next| next.start)
    }

    /// The document with its markers and comments.
    pub fn text(self) -> &'t str {
        &self.tree.text[self.range()]
    }

    /// Where a key is null or a collection, which JSON, and so Kubernetes, cannot hold.
    pub fn odd_key(self) -> Option<usize> {
        self.span().odd_key
    }

    /// Drops from `written`, this document's text, what only separated it from the one before.
    /// kubectl reads `---#`, and a byte order mark below the marker, only after another document.
    pub fn make_first(self, written: &mut String) {
        let second_line = text::next_line(written, 0);
        if written.starts_with("---") && written[second_line..].starts_with(text::BOM) {
            written.remove(second_line);
        }
        if written.starts_with("---#") {
            written.drain(.."---".len());
        } else if written[..second_line] == ["---", self.tree.newline()].concat()
            && !self.root().is_null()
        {
            written.drain(..second_line);
        }
    }

    /// What must stand between `previous` and this document when they become neighbours.
    pub fn separator_after(self, previous: Document<'_>) -> &'static str {
        let first_token = text::skip_trivia(self.text(), 0);
        let has_directive = self.text()[first_token..].starts_with('%');
        match (previous.span().has_end_marker, has_directive, self.span().has_start_marker) {
            _ if self.tree.is_json_stream => "",
            (false, true, _) => "...",
            (false, false, false) => "---",
            _ => "",
        }
    }
}
