//! Takes text out of a tree: the comments of a range, or a list item as a document of its own.

use std::ops::Range;

use super::tree::Shape;
use super::{Node, Tree, emit, text};

/// The comments in `range`, given the `ids` of the nodes that lie in it.
pub(super) fn comments_in(tree: &Tree, ids: Range<u32>, range: Range<usize>) -> Vec<&str> {
    let mut comments = Vec::new();
    let mut at = range.start;
    for leaf in ids.map(|id| Node { tree, id }).filter(|node| !node.shape().is_collection()) {
        let Range { start, end } = leaf.range();
        let is_block = leaf.shape() == Shape::BlockScalar;
        // The header line of a block scalar can hold a comment.
        let gap_end = if is_block { text::line_end(&tree.text, start) } else { start };
        text::collect_comments(tree.text.get(at..gap_end).unwrap_or_default(), &mut comments);
        at = at.max(end);
    }
    text::collect_comments(tree.text.get(at..range.end).unwrap_or_default(), &mut comments);
    comments
}

impl Node<'_> {
    /// This mapping, an item of a list or a document's root, as YAML that stands alone.
    pub fn standalone(self) -> String {
        let (source, style) = (self.tree.text(), self.tree.style());
        let start = self.lead() + usize::from(self.span().introduced);
        let end = self.end_with_comments();
        let mut out = String::new();
        let write_comments = |out: &mut String, ids, range| {
            for comment in comments_in(self.tree, ids, range) {
                out.extend([comment, style.newline]);
            }
        };
        if self.shape() != Shape::BlockMap || !self.is_self_contained() {
            write_comments(&mut out, self.subtree(), start..end);
            return out + &emit::to_block(&self.to_json(), style);
        }
        let first_key = self.range().start;
        write_comments(&mut out, 0..0, start.min(first_key)..first_key);
        let indent = text::column(source, first_key);
        for (position, line) in text::lines(&source[first_key..end]).enumerate() {
            let margin = if position == 0 { 0 } else { text::indentation(line).min(indent) };
            out.push_str(&line[margin..]);
        }
        if !text::at_line_start(&out, out.len()) {
            out.push_str(style.newline);
        }
        out
    }

    fn end_with_comments(self) -> usize {
        let (source, end) = (self.tree.text(), self.range().end);
        match self.span().introduced {
            true => text::after_deeper_comments(source, end, text::column(source, self.lead())),
            false if self.shape() == Shape::BlockMap => text::after_deeper_comments(source, end, 0),
            false => end,
        }
    }

    /// Whether the text means the same elsewhere, with a line break after it.
    fn is_self_contained(self) -> bool {
        let (ids, last) = (self.subtree(), self.last_leaf());
        let is_open = last.shape() == Shape::BlockScalar
            && !text::at_line_start(self.tree.text(), last.range().end);
        !is_open && ids.clone().all(|id| ids.contains(&self.at(id).resolve().id))
    }
}

impl<'t> super::Document<'t> {
    /// The comments that stand outside `items`, the document's list items, by the item they precede.
    /// Those after the last item come last.
    pub fn comments_around(self, items: &[Node<'t>]) -> Vec<Vec<&'t str>> {
        let root = self.root();
        let (mut id, mut at) = (root.id, self.range().start);
        let mut groups = Vec::new();
        for item in items {
            groups.push(comments_in(self.tree, id..item.id, at..item.lead()));
            (id, at) = (item.subtree().end, item.end_with_comments());
        }
        groups.push(comments_in(self.tree, id..root.subtree().end, at..self.range().end));
        groups
    }
}

impl Tree {
    pub fn comments(&self) -> Vec<&str> {
        self.documents().flat_map(|document| document.comments_around(&[]).concat()).collect()
    }
}
