//! The parsed form of one text: a flat array of spans in document order.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Empty,
    Plain,
    SingleQuoted,
    DoubleQuoted,
    BlockScalar,
    Alias,
    BlockMap,
    FlowMap,
    /// The mapping without braces in `[key: value]`.
    FlowPair,
    BlockSeq,
    FlowSeq,
}

impl Shape {
    pub fn is_map(self) -> bool {
        matches!(self, Self::BlockMap | Self::FlowMap | Self::FlowPair)
    }

    pub fn is_seq(self) -> bool {
        matches!(self, Self::BlockSeq | Self::FlowSeq)
    }

    pub fn is_collection(self) -> bool {
        self.is_map() || self.is_seq()
    }

    pub fn is_block_collection(self) -> bool {
        matches!(self, Self::BlockMap | Self::BlockSeq)
    }
}

/// What a tag says of a scalar's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Typing {
    ByStyle,
    String,
    Resolved,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// The `:` or `-` that introduces the node; without one, its first byte, anchor included.
    pub lead: u32,
    pub start: u32,
    pub end: u32,
    /// A collection's first non-descendant, an alias's target or a scalar's decoded text.
    pub link: u32,
    pub shape: Shape,
    pub typing: Typing,
    /// Whether `lead` points at a `:` or a `-`.
    pub introduced: bool,
    /// Whether a mapping has a `<<` key.
    pub merges: bool,
}

/// The `link` of a scalar whose text is a slice of the source.
pub(super) const UNDECODED: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct DocumentSpan {
    pub root: u32,
    /// Where its text begins. The documents' texts cover the source with no gap.
    pub start: usize,
    pub has_start_marker: bool,
    pub has_end_marker: bool,
    pub odd_key: Option<usize>,
    /// The tree's, before this document.
    pub alias_weight: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(super) text: String,
    pub(super) spans: Vec<Span>,
    pub(super) decoded: Vec<Box<str>>,
    pub(super) documents: Vec<DocumentSpan>,
    pub(super) aliases: Vec<u32>,
    pub(super) crlf: bool,
    pub(super) has_merges: bool,
    /// How many bytes all its aliases stand for.
    pub(super) alias_weight: usize,
    /// Whether the documents are JSON values with no marker between them.
    pub is_json_stream: bool,
    /// Whether the author indents a list under its key; new lists do the same.
    pub(super) indents_lists: Option<bool>,
}

impl Tree {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn newline(&self) -> &'static str {
        if self.crlf { "\r\n" } else { "\n" }
    }
}
