//! Splices inside brackets, JSON included, where commas separate the children.

use std::ops::Range;

use serde_json::Value;

use super::{Addition, Child, Splicer};
use crate::yaml::emit::{self, Flow};
use crate::yaml::extract::comments_in;
use crate::yaml::tree::Shape;
use crate::yaml::{Node, text};

impl<'t> Splicer<'t> {
    /// Whether the first key in these outermost brackets is quoted as JSON quotes it.
    pub(super) fn is_json(&self, collection: Node<'t>) -> bool {
        let mut nodes = collection.subtree().map(|id| collection.at(id));
        let first_key = nodes.find_map(|node| node.own_entries().next());
        first_key.is_some_and(|(key, _)| key.shape() == Shape::DoubleQuoted)
    }

    /// The break and indentation before the first child, if it stands on a line of its own.
    pub(super) fn line_before_children(&self, collection: Node<'t>) -> Option<String> {
        let first = collection.children().next()?;
        let gap = &self.text[collection.range().start..first.lead()];
        let (_, indentation) = gap.rsplit_once(['\n', '\r'])?;
        Some(format!("{}{indentation}", self.style.newline))
    }

    pub(super) fn edit_flow(
        &mut self,
        collection: Node<'t>,
        children: &[Child<'t>],
        additions: &[Addition<'_>],
        indent: usize,
        flow: &Flow,
    ) {
        let kept = children.iter().rposition(|child| !child.removed).map_or(0, |last| last + 1);
        for pair in children[..kept].windows(2).filter(|pair| pair[0].removed) {
            let range = pair[0].start()..pair[1].start();
            let comments = self.flow_comments(&pair[..1], range.clone(), indent);
            self.splice(range, comments);
        }
        let mut added = String::new();
        for (position, (key, value)) in additions.iter().enumerate() {
            if position > 0 {
                added.extend([",", flow.separator()]);
            }
            flow.write_child(&mut added, *key, &value.to_json());
        }
        let inside = collection.range().start + 1..collection.range().end - 1;
        let (kept, tail) = children.split_at(kept);
        if let Some(last) = kept.last().filter(|_| !added.is_empty() || !tail.is_empty()) {
            self.quote_lone_indicator(last);
        }
        match (kept.last(), tail.first().zip(tail.last())) {
            (None, None) => self.splice(inside.start..inside.start, added),
            (None, Some((first, last))) => {
                let range = if added.is_empty() { inside } else { first.start()..last.end() };
                let comments = self.flow_comments(tail, range.clone(), indent);
                self.splice(range, added + &comments);
            }
            (Some(_), None) if added.is_empty() => {}
            (Some(last), None) if self.text[last.end()..inside.end].contains('#') => {
                // The last child keeps the comment on its line, which may be a setter.
                if !self.text[text::skip_trivia(self.text, last.end())..].starts_with(',') {
                    self.splice(last.end()..last.end(), format!("{},", Self::guard(last)));
                }
                self.splice(inside.end..inside.end, format!("{}{added}", " ".repeat(indent)));
            }
            (Some(last), removed) => {
                let range = last.end()..removed.map_or(last.end(), |(_, last)| last.end());
                let mut text = Self::guard(last).to_owned();
                text += &self.flow_comments(tail, range.clone(), indent);
                if !added.is_empty() {
                    text.extend([",", flow.separator(), &added]);
                }
                self.splice(range, text);
            }
        }
    }

    /// A lone `?` or `-` is a string only while no space follows it.
    fn quote_lone_indicator(&mut self, child: &Child<'t>) {
        let nodes = (child.head.id..child.value.subtree().end).rev().map(|id| child.head.at(id));
        for node in nodes
            .take(2)
            .filter(|node| node.shape() == Shape::Plain && node.range().end == child.end())
        {
            if let Some(indicator @ ("?" | "-")) = node.text() {
                self.splice(node.range(), format!("\"{indicator}\""));
            }
        }
    }

    /// Some readers take `a:,` for one word.
    fn guard(child: &Child<'t>) -> &'static str {
        if child.value.last_leaf().shape() == Shape::Empty { " " } else { "" }
    }

    fn flow_comments(&self, removed: &[Child<'t>], range: Range<usize>, indent: usize) -> String {
        let ids = match (removed.first(), removed.last()) {
            (Some(first), Some(last)) => first.head.id..last.value.subtree().end,
            _ => 0..0,
        };
        self.spell_comments(&comments_in(self.tree, ids, range), indent)
    }

    fn spell_comments(&self, comments: &[&str], indent: usize) -> String {
        let mut text = String::new();
        for comment in comments {
            text.extend([" ", comment, self.style.newline]);
            emit::pad(&mut text, indent);
        }
        text
    }

    pub(super) fn replace_in_flow(
        &mut self,
        node: Node<'t>,
        new: &Value,
        indent: usize,
        flow: &Flow,
    ) {
        let mut text = Self::quoted_like(node, new).unwrap_or_else(|| {
            let mut text = String::new();
            flow.write(&mut text, new);
            text
        });
        let range = Self::own_start(node)..node.range().end;
        // In `{"a":1}` only JSON may follow the colon directly.
        let touches_colon = node.span().introduced && range.start == node.range().start;
        if self.is_bare_token(node) && (flow.json || !touches_colon) {
            return self.splice(node.range(), text);
        }
        if node.span().introduced {
            text.insert(0, ' ');
        }
        text +=
            &self.spell_comments(&comments_in(self.tree, node.subtree(), range.clone()), indent);
        self.splice(range, text);
    }
}
