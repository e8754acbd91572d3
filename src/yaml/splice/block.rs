//! Splices in block style, where an entry or an item is whole lines.

use std::ops::Range;

use serde_json::Value;

use super::{Addition, Child, Splicer};
use crate::yaml::extract::comments_in;
use crate::yaml::tree::Shape;
use crate::yaml::{Fragment, Node, emit, text};

impl<'t> Splicer<'t> {
    pub(super) fn edit_block(
        &mut self,
        children: &[Child<'t>],
        additions: &[Addition<'_>],
        indent: usize,
    ) {
        let handled = self.pull_up_to_dash(children);
        let mut last_leaf = None;
        for child in &children[handled..] {
            if child.removed {
                self.remove_lines(child, indent, last_leaf);
            } else {
                last_leaf = Some(child.last_leaf());
            }
        }
        let (Some(last), false) = (children.last(), additions.is_empty()) else { return };
        let mut lines = String::new();
        for (key, value) in additions {
            match key {
                Some(key) => emit::write_entry(&mut lines, key, value, indent, self.style),
                None => emit::write_item(&mut lines, value, indent, self.style),
            }
        }
        self.insert_lines(text::after_deeper_comments(self.text, last.end(), indent), lines);
    }

    fn shares_line_with_dash(&self, child: &Child<'t>) -> bool {
        !self.text[text::line_start(self.text, child.start())..child.start()].trim().is_empty()
    }

    /// When `- a: 1` loses `a`, its next key moves up to the dash. Returns how many children went.
    fn pull_up_to_dash(&mut self, children: &[Child<'t>]) -> usize {
        let Some(kept @ 1..) = children.iter().position(|child| !child.removed) else { return 0 };
        let range = children[0].start()..children[kept].start();
        if !self.shares_line_with_dash(&children[0]) || self.text[range.clone()].contains('#') {
            return 0;
        }
        self.splice(range, String::new());
        kept
    }

    fn remove_lines(&mut self, child: &Child<'t>, indent: usize, previous_leaf: Option<Node<'t>>) {
        let end = if child.keep_comments {
            text::line_after(self.text, child.end())
        } else {
            text::after_deeper_comments(self.text, child.end(), indent)
        };
        let ids = child.head.id..child.value.subtree().end;
        let mut comments = comments_in(self.tree, ids, child.start()..end);
        if !child.keep_comments {
            comments.clear();
        }
        if comments.is_empty()
            && previous_leaf.is_some_and(|leaf| self.would_absorb(leaf, end, indent))
        {
            comments.push("#");
        }
        let lines = self.comment_lines(&comments, indent);
        if self.shares_line_with_dash(child) {
            self.splice(child.start()..end, format!("{}{lines}", self.style.newline));
        } else {
            self.splice(text::line_start(self.text, child.start())..end, lines);
        }
    }

    /// Whether the lines from `at` would become content of `leaf` if nothing stood between.
    fn would_absorb(&self, leaf: Node<'t>, at: usize, indent: usize) -> bool {
        if leaf.shape() != Shape::BlockScalar {
            return false;
        }
        let keeps_blank_lines = self.text[self.block_header(leaf)].contains('+');
        for line in text::lines(&self.text[at..]) {
            let content = line.trim_start_matches(' ');
            let is_deeper = text::indentation(line) > indent;
            if !content.bytes().all(text::is_break) {
                return is_deeper || content.starts_with('\t');
            }
            if keeps_blank_lines || is_deeper {
                return true;
            }
        }
        false
    }

    fn block_header(&self, scalar: Node<'t>) -> Range<usize> {
        let start = scalar.range().start;
        let header = self.text[start..].bytes().take_while(|byte| b"|>+-123456789".contains(byte));
        start..start + header.count()
    }

    fn comment_lines(&self, comments: &[&str], indent: usize) -> String {
        let mut lines = String::new();
        for comment in comments {
            emit::pad(&mut lines, indent);
            lines.extend([comment, self.style.newline]);
        }
        lines
    }

    pub(super) fn replace_in_block(
        &mut self,
        node: Node<'t>,
        new: &Fragment,
        indent: usize,
        in_list: bool,
    ) {
        let inline = match new {
            Fragment::Value(value) if emit::is_inline(value) => {
                Some(Self::quoted_like(node, value).unwrap_or_else(|| {
                    let mut text = String::new();
                    emit::write_inline(&mut text, value);
                    text
                }))
            }
            _ => None,
        };
        if let (Some(text), true) = (&inline, self.is_bare_token(node)) {
            return self.splice(node.range(), text.clone());
        }
        let (start, end) = (Self::own_start(node), node.range().end);
        let next_line = text::line_after(self.text, end);
        // A collection starts beside its dash, so there the rest of the line has to make room.
        let beside_dash = in_list && inline.is_none();
        let end = if beside_dash { next_line } else { end };
        let comments = comments_in(self.tree, node.subtree(), start..end);
        let mut lines = self.comment_lines(&comments, indent);
        let mut text = String::new();
        match inline {
            Some(inline) => text = format!(" {inline}"),
            None if beside_dash => {
                text.push(' ');
                emit::write_fragment(&mut text, new, indent + 2, self.style);
            }
            None => emit::write_below_key(&mut lines, new, indent, self.style),
        }
        if !beside_dash && text::at_line_start(self.text, end) {
            text.push_str(self.style.newline);
        }
        self.splice(start..end, text);
        self.insert_lines(next_line, lines);
    }

    pub(super) fn replace_root(&mut self, root: Node<'t>, new: &Value) {
        let range = root.range().start..text::line_after(self.text, root.range().end);
        let mut text = String::new();
        emit::write_inline(&mut text, new);
        text.push_str(self.style.newline);
        text += &self.comment_lines(&comments_in(self.tree, root.subtree(), range.clone()), 0);
        self.splice(range, text);
    }

    /// A block scalar that ends the input has no final break. Lines added after it would give it
    /// one, unless its header says to strip that.
    pub(super) fn close_final_block_scalar(&mut self, root: Node<'t>) {
        let (leaf, end) = (root.last_leaf(), self.text.len());
        let is_open = leaf.shape() == Shape::BlockScalar
            && leaf.range().end == end
            && !text::at_line_start(self.text, end);
        if is_open && self.splices.iter().any(|splice| splice.is_lines && splice.range.start == end)
        {
            let header = self.block_header(leaf);
            let stripping = self.text[header.clone()].replace(['+', '-'], "") + "-";
            self.splice(header, stripping);
        }
    }
}
