//! Turns a [`Patch`] into replacements of byte ranges, so that all other bytes survive.
//!
//! This file and `entries` decide what happens to each child. `block` and `flow` spell it.

mod block;
mod entries;
mod flow;
#[cfg(test)]
mod tests;

use std::ops::Range;

use foldhash::HashSet;
use serde_json::Value;

use super::emit::{self, Flow, Style};
use super::patch::{ChildEdit, WrongType};
use super::path::Segment;
use super::tree::Shape;
use super::{Document, Error, Fragment, Node, Patch, Tree, text};

impl Tree {
    pub fn style(&self) -> Style {
        Style { newline: self.newline(), indents_lists: self.indents_lists.unwrap_or(true) }
    }
}

impl Document<'_> {
    /// Appends the document's text to `out`, with `patch` applied.
    pub fn write(self, patch: &Patch, out: &mut String) -> Result<(), Error> {
        let root = self.root();
        let mut splicer = Splicer::new(self.tree);
        if let Some(field) = &patch.conflict {
            let message = format!(
                "internal error: two edits of {field} conflict. This is a fault in gatefold, so please report it"
            );
            return Err(Error::new(root.locate(field).start, message));
        }
        if !patch.is_empty() {
            if let Some(at) = self.odd_key() {
                return Err(Error::new(at, "a key must be a string"));
            }
            splicer.within(root, &Slot::Root, patch)?;
            splicer.inline_stale_aliases(root);
            splicer.close_final_block_scalar(root);
        }
        splicer.assemble(self.range(), out);
        Ok(())
    }
}

struct Splice {
    range: Range<usize>,
    text: String,
    /// Whether `text` is whole lines, which need a break before them at the end of the input.
    is_lines: bool,
}

/// Where a node stands.
enum Slot {
    Root,
    /// In a block collection whose keys or dashes stand at `indent`.
    Block {
        indent: usize,
        in_list: bool,
    },
    /// In brackets; any new line must start at `indent` or deeper.
    Flow {
        indent: usize,
        flow: Flow,
    },
}

/// An item, or an entry of a mapping.
struct Child<'t> {
    /// The key of an entry; for an item, the item.
    head: Node<'t>,
    value: Node<'t>,
    removed: bool,
    keep_comments: bool,
}

impl<'t> Child<'t> {
    fn last_leaf(&self) -> Node<'t> {
        let has_text = self.value.lead() < self.value.range().end;
        if has_text { self.value } else { self.head }.last_leaf()
    }
    fn start(&self) -> usize {
        self.head.lead()
    }

    fn end(&self) -> usize {
        self.value.range().end
    }
}

/// A new item, or a new entry and its key.
type Addition<'p> = (Option<&'p str>, Fragment);

struct Splicer<'t> {
    tree: &'t Tree,
    text: &'t str,
    style: Style,
    splices: Vec<Splice>,
    /// Nodes that change or go, and so can no longer serve an alias.
    stale: HashSet<u32>,
}

impl<'t> Splicer<'t> {
    fn new(tree: &'t Tree) -> Self {
        let (text, style) = (tree.text(), tree.style());
        Self { tree, text, style, splices: Vec::new(), stale: HashSet::default() }
    }

    fn splice(&mut self, range: Range<usize>, text: String) {
        self.splices.push(Splice { range, text, is_lines: false });
    }

    fn insert_lines(&mut self, at: usize, text: String) {
        if !text.is_empty() {
            self.splices.push(Splice { range: at..at, text, is_lines: true });
        }
    }

    fn mark_stale(&mut self, ids: Range<u32>) {
        if !self.tree.aliases.is_empty() {
            self.stale.extend(ids);
        }
    }

    /// Applies `patch` to `node`. Returns false if the node should go instead.
    fn within(&mut self, node: Node<'t>, slot: &Slot, patch: &Patch) -> Result<bool, Error> {
        let wrong_type = |_: WrongType| {
            let wanted = if patch.fits(true) { "a mapping" } else { "a list" };
            Error::new(node.range().start, format!("expected {wanted} here"))
        };
        let shape = node.shape();
        let is_root = matches!(slot, Slot::Root);
        if !shape.is_collection() || shape == Shape::FlowPair {
            // There is no text to edit in place, so the new value is written out.
            let old = node.to_json();
            return match patch.apply(Some(old.clone())).map_err(wrong_type)? {
                _ if is_root => Err(wrong_type(WrongType)),
                Some(new) if new == old => Ok(true),
                Some(new) => Ok(self.replace(node, slot, &new.into())),
                None => Ok(false),
            };
        }
        if !patch.fits(shape.is_map()) {
            return Err(wrong_type(WrongType));
        }
        self.mark_stale(node.id..node.id + 1);
        let first_splice = self.splices.len();
        let inner = self.slot_inside(node, slot);
        let (children, additions) = if shape.is_map() {
            self.edit_entries(node, &inner, patch)?
        } else {
            self.edit_items(node, &inner, patch)?
        };
        if additions.is_empty() && children.iter().all(|child| child.removed) {
            if patch.remove_if_empty && !is_root {
                self.splices.truncate(first_splice);
                return Ok(false);
            }
            if shape.is_block_collection() {
                self.splices.truncate(first_splice);
                let empty =
                    if shape.is_map() { serde_json::json!({}) } else { serde_json::json!([]) };
                return Ok(self.replace(node, slot, &empty.into()));
            }
        }
        for child in children.iter().filter(|child| child.removed) {
            self.mark_stale(child.head.id..child.value.subtree().end);
        }
        match inner {
            Slot::Flow { indent, flow } => {
                self.edit_flow(node, &children, &additions, indent, &flow)
            }
            Slot::Block { indent, .. } => self.edit_block(&children, &additions, indent),
            Slot::Root => {}
        }
        Ok(true)
    }

    fn slot_inside(&self, collection: Node<'t>, outer: &Slot) -> Slot {
        if collection.shape().is_block_collection() {
            let indent = text::column(self.text, collection.range().start);
            return Slot::Block { indent, in_list: collection.is_seq() };
        }
        let (indent, json) = match outer {
            Slot::Root => (2, self.is_json(collection)),
            Slot::Block { indent, .. } => {
                // kubectl takes a tab at the start of a line here, but not next to a plain scalar.
                let has_tabs = self.text[collection.range()].contains("\n\t");
                (indent + 2, has_tabs || self.is_json(collection))
            }
            Slot::Flow { indent, flow } => (*indent, flow.json),
        };
        Slot::Flow { indent, flow: Flow { json, line: self.line_before_children(collection) } }
    }

    fn edit_child(
        &mut self,
        (head, value): (Node<'t>, Node<'t>),
        slot: &Slot,
        change: Option<&ChildEdit>,
    ) -> Result<Child<'t>, Error> {
        let stays = match change {
            None => true,
            Some(ChildEdit::Set(fragment)) => self.replace(value, slot, fragment),
            Some(ChildEdit::Within(patch)) => self.within(value, slot, patch)?,
            Some(ChildEdit::Remove { .. }) => false,
        };
        let keep_comments = !matches!(change, Some(ChildEdit::Remove { keep_comments: false }));
        Ok(Child { head, value, removed: !stays, keep_comments })
    }

    fn edit_items<'p>(
        &mut self,
        list: Node<'t>,
        slot: &Slot,
        patch: &'p Patch,
    ) -> Result<(Vec<Child<'t>>, Vec<Addition<'p>>), Error> {
        let children = list.children().enumerate().map(|(index, item)| {
            self.edit_child((item, item), slot, patch.children.get(&Segment::Index(index)))
        });
        let additions = patch.appended.iter().map(|item| (None, item.clone()));
        Ok((children.collect::<Result<_, _>>()?, additions.collect()))
    }

    /// Replaces `node`. Always returns true: the node stays.
    fn replace(&mut self, node: Node<'t>, slot: &Slot, new: &Fragment) -> bool {
        self.mark_stale(node.subtree());
        match slot {
            Slot::Block { indent, in_list } => self.replace_in_block(node, new, *indent, *in_list),
            Slot::Flow { indent, flow } => {
                self.replace_in_flow(node, &new.to_json(), *indent, flow)
            }
            Slot::Root => self.replace_root(node, &new.to_json()),
        }
        true
    }

    /// Where the text of `node` begins, anchor and tag included.
    fn own_start(node: Node<'t>) -> usize {
        node.lead() + usize::from(node.span().introduced)
    }

    /// Whether `node` is one bare token, which can be swapped without touching what is around it.
    fn is_bare_token(&self, node: Node<'t>) -> bool {
        let is_token = matches!(
            node.shape(),
            Shape::Plain | Shape::SingleQuoted | Shape::DoubleQuoted | Shape::Alias
        );
        is_token && text::skip_trivia(self.text, Self::own_start(node)) == node.range().start
    }

    /// A string in the quotes of the scalar that it replaces.
    fn quoted_like(old: Node<'t>, new: &Value) -> Option<String> {
        let (new, mut out) = (new.as_str()?, String::new());
        match old.shape() {
            Shape::DoubleQuoted => emit::write_double_quoted(&mut out, new),
            Shape::SingleQuoted if emit::fits_single_quotes(new) => {
                emit::write_single_quoted(&mut out, new);
            }
            _ => return None,
        }
        Some(out)
    }

    /// Writes out, at each alias of a changed node, the value that the alias had.
    fn inline_stale_aliases(&mut self, root: Node<'t>) {
        let (ids, aliases) = (root.subtree(), &self.tree.aliases);
        let first = aliases.partition_point(|&id| id < ids.start);
        for &id in aliases[first..].iter().take_while(|&&id| id < ids.end) {
            let alias = root.at(id);
            if self.stale.contains(&alias.resolve().id) && !self.stale.contains(&id) {
                let mut text = String::new();
                Flow::default().write(&mut text, &alias.to_json());
                self.splice(alias.range(), text);
            }
        }
    }

    fn assemble(mut self, range: Range<usize>, out: &mut String) {
        // Stable, so that lines added at one place stay innermost first.
        self.splices.sort_by_key(|splice| (splice.range.start, !splice.range.is_empty()));
        let added: usize = self.splices.iter().map(|splice| splice.text.len()).sum();
        out.reserve(range.len() + added + 2);
        let mut copied = range.start;
        for splice in self.splices.into_iter() {
            // What lies inside a replaced range went with it.
            if splice.range.start < copied {
                continue;
            }
            out.push_str(&self.text[copied..splice.range.start]);
            if splice.is_lines && !text::at_line_start(out, out.len()) {
                out.push_str(self.style.newline);
            }
            out.push_str(&splice.text);
            copied = splice.range.end;
            // The parser lets a comment touch a colon, but nothing that takes the colon's place.
            if self.text[copied..].starts_with('#')
                && !out.bytes().last().is_none_or(text::is_blank)
            {
                out.push(' ');
            }
        }
        out.push_str(&self.text[copied..range.end]);
    }
}
