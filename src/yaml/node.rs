//! Reading a tree. Every public reader looks through aliases and `<<` merges.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use serde_json::Value;

use super::Scalar;
use super::path::{Path, Segment};
use super::scalar::float_as_key;
use super::tree::{Shape, Span, Tree, Typing, UNDECODED};

#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(super) tree: &'t Tree,
    pub(super) id: u32,
}

impl<'t> Node<'t> {
    pub(super) fn span(self) -> &'t Span {
        &self.tree.spans[self.id as usize]
    }

    pub(super) fn shape(self) -> Shape {
        self.span().shape
    }

    pub(super) fn lead(self) -> usize {
        self.span().lead as usize
    }

    pub(super) fn at(self, id: u32) -> Self {
        Self { id, ..self }
    }

    pub(super) fn resolve(self) -> Self {
        if self.shape() == Shape::Alias { self.at(self.span().link) } else { self }
    }

    /// The ids of this node and all that is written inside it.
    pub(super) fn subtree(self) -> Range<u32> {
        self.id..if self.shape().is_collection() { self.span().link } else { self.id + 1 }
    }

    /// The last leaf that has any text: after a key with no colon, that key.
    pub(super) fn last_leaf(self) -> Self {
        let last = self.at(self.subtree().end - 1);
        let is_unwritten =
            last.id > self.id && last.shape() == Shape::Empty && last.lead() == last.range().end;
        if is_unwritten { self.at(last.id - 1) } else { last }
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let (mut next, end) = (self.id + 1, self.subtree().end);
        std::iter::from_fn(move || {
            let child = (next < end).then(|| self.at(next))?;
            next = child.subtree().end;
            Some(child)
        })
    }

    /// The entries written in this mapping, `<<` included.
    pub(super) fn own_entries(self) -> impl Iterator<Item = (Self, Self)> {
        let (mut next, end) =
            (self.id + 1, if self.shape().is_map() { self.span().link } else { 0 });
        std::iter::from_fn(move || {
            let key = (next < end).then(|| self.at(next))?;
            let value = self.at(key.subtree().end);
            next = value.subtree().end;
            Some((key, value))
        })
    }

    pub(super) fn is_merge_key(self) -> bool {
        self.shape() == Shape::Plain && self.text() == Some("<<")
    }

    /// The mappings that `<<` brings in, strongest first.
    pub(super) fn merged_maps(self) -> Vec<Self> {
        match self.own_entries().find(|(key, _)| key.is_merge_key()) {
            Some((_, value)) if value.is_seq() => value.items().collect(),
            Some((_, value)) => vec![value],
            None => Vec::new(),
        }
    }

    /// The bytes that spell this node, without its anchor and tag.
    pub fn range(self) -> Range<usize> {
        self.span().start as usize..self.span().end as usize
    }

    pub fn is_map(self) -> bool {
        self.resolve().shape().is_map()
    }

    pub fn is_seq(self) -> bool {
        self.resolve().shape().is_seq()
    }

    #[inline]
    pub fn is_null(self) -> bool {
        let is_too_long = self.is_verbatim() && self.range().len() > "null".len();
        !is_too_long && self.scalar() == Some(Scalar::Null)
    }

    /// Whether this is null, `""`, `{}` or `[]`.
    pub fn is_empty(self) -> bool {
        match self.scalar() {
            Some(scalar) => matches!(scalar, Scalar::Null | Scalar::String("")),
            None => self.resolve().children().next().is_none(),
        }
    }

    /// A scalar's text, whatever its type.
    #[inline(always)]
    pub fn text(self) -> Option<&'t str> {
        match self.span().shape {
            shape if shape.is_collection() => None,
            _ if self.is_verbatim() => Some(&self.tree.text[self.range()]),
            _ => self.decoded_text(),
        }
    }

    /// Whether it is a plain scalar on one line, as most are.
    fn is_verbatim(self) -> bool {
        self.shape() == Shape::Plain && self.span().link == UNDECODED
    }

    fn decoded_text(self) -> Option<&'t str> {
        let node = self.resolve();
        let (span, Range { start, end }) = (node.span(), node.range());
        match span.shape {
            shape if shape.is_collection() => None,
            _ if span.link != UNDECODED => Some(&self.tree.decoded[span.link as usize]),
            Shape::SingleQuoted | Shape::DoubleQuoted => Some(&self.tree.text[start + 1..end - 1]),
            _ => Some(&self.tree.text[start..end]),
        }
    }

    #[inline]
    pub fn scalar(self) -> Option<Scalar<'t>> {
        let (text, span) = (self.text()?, self.resolve().span());
        Some(match (span.typing, span.shape) {
            (Typing::Resolved, _) | (Typing::ByStyle, Shape::Plain | Shape::Empty) => {
                Scalar::from_plain(text)
            }
            _ => Scalar::String(text),
        })
    }

    pub fn as_str(self) -> Option<&'t str> {
        match self.scalar()? {
            Scalar::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(self) -> Option<bool> {
        match self.scalar()? {
            Scalar::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// The name that this node has as a JSON key: a plain `on` is `true`.
    pub fn key_name(self) -> Cow<'t, str> {
        match self.scalar() {
            Some(Scalar::String(text)) => Cow::Borrowed(text),
            Some(Scalar::Float(value)) => Cow::Owned(float_as_key(value)),
            _ => match self.to_json() {
                Value::String(text) => Cow::Owned(text),
                other => Cow::Owned(other.to_string()),
            },
        }
    }

    pub fn get(self, name: &str) -> Option<Self> {
        let map = self.resolve();
        match map.own_entries().find(|(key, _)| key.is_named(name)) {
            Some((_, value)) => Some(value),
            None if map.span().merges => map.get_merged(name),
            None => None,
        }
    }

    #[cold]
    fn get_merged(self, name: &str) -> Option<Self> {
        self.merged_maps().iter().find_map(|map| map.get(name))
    }

    /// The hottest comparison of all: most keys are ruled out by their span, with no look at the text.
    #[inline]
    fn is_named(self, name: &str) -> bool {
        if self.is_verbatim() {
            let own = || self.tree.text.as_bytes()[self.range()].iter();
            // Keys are short, so a loop beats a call.
            return self.range().len() == name.len()
                && own().zip(name.as_bytes()).all(|(a, b)| a == b);
        }
        self.text() == Some(name)
    }

    pub fn dig(self, names: &[&str]) -> Option<Self> {
        names.iter().try_fold(self, |node, name| node.get(name))
    }

    pub fn text_at(self, names: &[&str]) -> Option<&'t str> {
        self.dig(names).filter(|node| !node.is_null())?.text()
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let is_seq = self.is_seq();
        self.resolve().children().take_while(move |_| is_seq)
    }

    /// The items of the list at `names`; none if there is no such list.
    pub fn items_at(self, names: &[&str]) -> impl Iterator<Item = Self> + use<'t> {
        self.dig(names).into_iter().flat_map(Self::items)
    }

    pub fn texts_at(self, names: &[&str]) -> Vec<&'t str> {
        self.items_at(names).filter_map(Self::text).collect()
    }

    pub fn entries(self) -> Vec<(Self, Self)> {
        let map = self.resolve();
        let mut entries = Vec::with_capacity(map.own_entries().count());
        entries.extend(map.own_entries());
        if map.span().merges {
            entries.retain(|(key, _)| !key.is_merge_key());
            entries.extend(map.merged_maps().into_iter().flat_map(Self::entries));
            let mut seen = HashSet::default();
            entries.retain(|(key, _)| seen.insert(key.text()));
        }
        entries
    }

    /// The bytes to point at for `path`: a scalar, or else the key of the deepest part that exists.
    pub fn locate(self, path: &Path) -> Range<usize> {
        let (mut node, mut label) = (self, self);
        for segment in path.segments() {
            let found = match segment {
                Segment::Key(name) => {
                    node.entries().into_iter().find(|(key, _)| key.text() == Some(name))
                }
                Segment::Index(index) => node.items().nth(*index).map(|item| (item, item)),
            };
            let Some((key, value)) = found else { return label.range() };
            (label, node) = (key, value);
        }
        let is_short = node.text().is_some() && !node.range().is_empty();
        if is_short { node.range() } else { label.range() }
    }

    /// Whether Go finds a null key in it. Between brackets, any `:` that starts a word ends a key there.
    pub fn has_a_null_key(self) -> bool {
        let starts_with_a_colon = |it: Self| {
            it.shape() == Shape::Plain && it.text().is_some_and(|text| text.starts_with(':'))
        };
        self.subtree().map(|id| self.at(id)).any(|node| {
            node.own_entries().any(|(key, _)| key.is_null())
                || !node.shape().is_block_collection() && node.children().any(starts_with_a_colon)
        })
    }

    /// The value that Kubernetes reads.
    pub fn to_json(self) -> Value {
        match self.scalar() {
            Some(scalar) => scalar.to_json(),
            None if self.is_seq() => self.items().map(Self::to_json).collect(),
            None => {
                let entries = self.entries().into_iter();
                entries.map(|(key, value)| (key.key_name(), value.to_json())).collect()
            }
        }
    }
}
