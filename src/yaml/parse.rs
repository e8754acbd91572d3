//! Builds a [`Tree`] from parser events. The only file that names the parser.
//!
//! The parser reports where scalars are, but not the `-` and `:` between them, and it misplaces
//! empty values and the ends of block collections. A cursor that follows the events finds those.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StructureStyle, Tag};

use super::tree::{DocumentSpan, Shape, Span, Tree, Typing, UNDECODED};
use super::{Error, Node, text};

const MAX_NODES: usize = 10_000_000;
const MAX_DEPTH: usize = 200;
/// How much all the aliases of one text may stand for, in bytes.
const MAX_ALIAS_WEIGHT: usize = 16 << 20;
/// What a node weighs besides its text.
const NODE_WEIGHT: usize = 16;

/// Why the parser stopped, where that matters to what is done next.
#[derive(Clone, Copy)]
pub enum Objection {
    LoneDash,
    TouchingComment,
    Bom,
    TabInBrackets,
    MissingColon,
    UnknownEscape,
    Other,
}

pub struct Stop {
    pub error: Error,
    pub objection: Objection,
}

impl Tree {
    pub(super) fn sized_for(text: &str) -> Self {
        let crlf = text[text::line_end(text, 0)..].starts_with("\r\n");
        // About what a manifest needs, which saves copying a large tree as it grows.
        Self {
            crlf,
            spans: Vec::with_capacity((text.len() / 12).min(MAX_NODES)),
            ..Self::default()
        }
    }

    /// Drops the last document if it starts at or after `start`. Returns where to parse on from.
    pub(super) fn forget_document_after(&mut self, start: usize) -> usize {
        let Some(document) = self.documents.pop_if(|last| last.start >= start) else {
            return start;
        };
        let dropped = self.spans.drain(document.root as usize..);
        let scalars =
            dropped.filter(|span| !span.shape.is_collection() && span.shape != Shape::Alias);
        let first_decoded = scalars.map(|span| span.link).min().unwrap_or(UNDECODED);
        self.decoded.truncate(first_decoded as usize);
        self.aliases.truncate(self.aliases.partition_point(|&id| id < document.root));
        self.alias_weight = document.alias_weight;
        document.start
    }
}

/// Adds the documents in `range` of `text` to `tree`.
pub fn extend(tree: &mut Tree, text: &str, range: Range<usize>) -> Result<(), Stop> {
    let (open, anchors, base) = (Vec::new(), HashMap::default(), range.start);
    let mut builder =
        Builder { text, tree, open, anchors, cursor: base, after_end_marker: Some(base) };
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    for event in Parser::new_from_str_with_options(&text[range], options) {
        let cursor = builder.cursor;
        let (event, span) = event.map_err(|error| {
            let offset = error.marker().byte_offset().map_or(cursor, |offset| base + offset);
            let objection =
                objection(error.kind(), text, cursor.min(offset)..offset, &builder.open);
            Stop {
                error: Error::new(offset, format!("not valid YAML: {}", error.info())),
                objection,
            }
        })?;
        let range = span.byte_range().map_or(cursor..cursor, |at| base + at.start..base + at.end);
        builder
            .accept(event, range)
            .map_err(|error| Stop { error, objection: Objection::Other })?;
    }
    Ok(())
}

/// The parser had looked at `unreported` but given no event for it yet.
fn objection(
    kind: &ErrorKind,
    text: &str,
    unreported: Range<usize>,
    open: &[OpenCollection],
) -> Objection {
    let is_in_brackets = || {
        let count = |brackets: [char; 2]| text[unreported.clone()].matches(brackets).count();
        let reported =
            open.iter().filter(|open| matches!(open.shape, Shape::FlowMap | Shape::FlowSeq));
        reported.count() + count(['[', '{']) > count([']', '}'])
    };
    match kind {
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => Objection::LoneDash,
        ErrorKind::CommentNotSeparated => Objection::TouchingComment,
        ErrorKind::BomInsideDocument => Objection::Bom,
        ErrorKind::TabInBlockIndentation if is_in_brackets() => Objection::TabInBrackets,
        ErrorKind::SimpleKeyExpected => Objection::MissingColon,
        ErrorKind::UnknownQuotedScalarEscape => Objection::UnknownEscape,
        _ => Objection::Other,
    }
}

/// A node's size and height with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Extent {
    weight: usize,
    height: usize,
}

struct OpenCollection {
    id: u32,
    shape: Shape,
    anchor: usize,
    children: usize,
    extent: Extent,
}

/// A node's anchor and tag.
#[derive(Clone, Copy)]
struct Properties<'e> {
    anchor: usize,
    tag: Option<&'e Tag>,
}

struct Builder<'t> {
    text: &'t str,
    tree: &'t mut Tree,
    open: Vec<OpenCollection>,
    /// Finished nodes only, so that an alias to an enclosing node finds nothing.
    anchors: HashMap<usize, (u32, Extent)>,
    /// The end of the last token seen.
    cursor: usize,
    /// Where the next document starts, when a `...` has settled that.
    after_end_marker: Option<usize>,
}

impl<'t> Builder<'t> {
    fn accept(&mut self, event: Event<'t>, range: Range<usize>) -> Result<(), Error> {
        match event {
            Event::DocumentStart { explicit, .. } => self.start_document(explicit, range),
            Event::DocumentEnd { .. } => self.end_document(range),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let properties = Properties { anchor: anchor_id, tag: tag.as_deref() };
                self.scalar(value, style, properties, range)?;
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, range)?,
            Event::MappingStart { style, anchor_id, tag, .. } => {
                let shape = match style {
                    StructureStyle::Block => Shape::BlockMap,
                    _ if self.text.get(range.clone()) == Some("{") => Shape::FlowMap,
                    _ => Shape::FlowPair,
                };
                self.open(shape, Properties { anchor: anchor_id, tag: tag.as_deref() }, range)?;
            }
            Event::SequenceStart { style, anchor_id, tag, .. } => {
                let block = style == StructureStyle::Block;
                let shape = if block { Shape::BlockSeq } else { Shape::FlowSeq };
                self.open(shape, Properties { anchor: anchor_id, tag: tag.as_deref() }, range)?;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.close(range),
            _ => {}
        }
        Ok(())
    }

    fn start_document(&mut self, explicit: bool, range: Range<usize>) {
        self.tree.documents.push(DocumentSpan {
            root: self.tree.spans.len() as u32,
            start: self.after_end_marker.take().unwrap_or(range.start),
            has_start_marker: explicit,
            has_end_marker: false,
            odd_key: None,
            alias_weight: self.tree.alias_weight,
        });
        self.cursor = if explicit { range.end } else { range.start };
    }

    fn end_document(&mut self, range: Range<usize>) {
        if let (Some("..."), Some(document)) =
            (self.text.get(range.clone()), self.tree.documents.last_mut())
        {
            document.has_end_marker = true;
            self.after_end_marker = Some(text::next_line(self.text, range.end));
        }
    }

    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    /// Starts a node: moves the cursor over whatever introduces it.
    fn enter(&mut self, shape: Shape) -> Result<Span, Error> {
        if self.tree.spans.len() >= MAX_NODES {
            return Err(Error::new(self.cursor, format!("more than {MAX_NODES} YAML nodes")));
        }
        let mut lead = text::skip_trivia(self.text, self.cursor);
        let mut introduced = false;
        if let Some(parent) = self.open.last() {
            let in_block = parent.shape.is_block_collection();
            if parent.shape == Shape::BlockSeq {
                introduced = true;
            } else if parent.shape.is_map() && parent.children % 2 == 1 {
                introduced =
                    self.byte(lead) == b':' && (!in_block || text::is_blank(self.byte(lead + 1)));
                lead = if introduced { lead } else { self.cursor };
            } else {
                if !in_block && self.byte(lead) == b',' {
                    lead = text::skip_trivia(self.text, lead + 1);
                }
                let explicit_key = parent.shape.is_map()
                    && self.byte(lead) == b'?'
                    && text::is_blank(self.byte(lead + 1));
                self.cursor = lead + usize::from(explicit_key);
            }
        }
        if introduced {
            self.cursor = (lead + 1).min(self.text.len());
        }
        let (lead, start) = (lead as u32, self.cursor as u32);
        let typing = Typing::ByStyle;
        Ok(Span {
            lead,
            start,
            end: start,
            link: UNDECODED,
            shape,
            typing,
            introduced,
            merges: false,
        })
    }

    fn skip_properties(&mut self, properties: Properties<'_>) {
        for _ in 0..usize::from(properties.anchor != 0) + usize::from(properties.tag.is_some()) {
            let start = text::skip_trivia(self.text, self.cursor);
            let rest = &self.text[start..];
            let length = if rest.starts_with("!<") {
                rest.find('>').map(|end| end + 1)
            } else {
                rest.find([' ', '\t', '\n', '\r', ',', '[', ']', '{', '}'])
            };
            self.cursor = start + length.unwrap_or(rest.len());
        }
    }

    fn scalar(
        &mut self,
        value: Cow<'t, str>,
        style: ScalarStyle,
        properties: Properties<'_>,
        range: Range<usize>,
    ) -> Result<(), Error> {
        let shape = match style {
            ScalarStyle::SingleQuoted { .. } => Shape::SingleQuoted,
            ScalarStyle::DoubleQuoted { .. } => Shape::DoubleQuoted,
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Shape::BlockScalar,
            ScalarStyle::Plain { implicit: true, .. } => Shape::Empty,
            _ => Shape::Plain,
        };
        let mut span = self.enter(shape)?;
        let range = match shape {
            Shape::Empty => {
                self.skip_properties(properties);
                self.cursor..self.cursor
            }
            Shape::BlockScalar => {
                self.skip_properties(properties);
                let header = text::skip_trivia(self.text, self.cursor);
                header..self.block_scalar_end(header, range.end, &value)
            }
            _ => range,
        };
        (span.start, span.end) = (range.start as u32, range.end as u32);
        span.typing = properties.tag.map_or(Typing::ByStyle, |tag| match tag.core_suffix() {
            Some("int" | "float" | "bool" | "null") => Typing::Resolved,
            _ => Typing::String,
        });
        let extent = Extent { weight: NODE_WEIGHT + value.len(), height: 0 };
        let is_slice = match shape {
            Shape::Empty => true,
            Shape::BlockScalar => false,
            Shape::Plain => matches!(value, Cow::Borrowed(_)) && value.len() == range.len(),
            _ => matches!(value, Cow::Borrowed(_)) && value.len() + 2 == range.len(),
        };
        if let Some(map) =
            self.open.last().filter(|map| map.shape.is_map() && map.children % 2 == 0)
            && shape == Shape::Plain
            && value == "<<"
        {
            self.tree.spans[map.id as usize].merges = true;
            self.tree.has_merges = true;
        }
        if !is_slice {
            span.link = self.tree.decoded.len() as u32;
            self.tree.decoded.push(value.into());
        }
        self.cursor = range.end;
        self.tree.spans.push(span);
        self.finish(self.tree.spans.len() as u32 - 1, properties.anchor, extent);
        Ok(())
    }

    /// The parser's span runs into the indentation of the next line, which is not content.
    fn block_scalar_end(&self, header: usize, end: usize, value: &str) -> usize {
        let end = end.max(text::next_line(self.text, header));
        let last_line = text::line_start(self.text, end);
        let is_content = end == self.text.len() && value.ends_with([' ', '\t']);
        let is_indentation = self.text[last_line..end].bytes().all(text::is_blank);
        if is_indentation && !is_content { last_line } else { end }
    }

    fn alias(&mut self, anchor: usize, range: Range<usize>) -> Result<(), Error> {
        let Some(&(target, extent)) = self.anchors.get(&anchor) else {
            return Err(Error::new(range.start, "this alias refers to a node that contains it"));
        };
        self.tree.alias_weight += extent.weight;
        if self.tree.alias_weight > MAX_ALIAS_WEIGHT {
            let message = format!("aliases expand to more than {} MiB", MAX_ALIAS_WEIGHT >> 20);
            return Err(Error::new(range.start, message));
        }
        self.check_depth(extent.height, range.start)?;
        let span = self.enter(Shape::Alias)?;
        let id = self.tree.spans.len() as u32;
        let (start, end) = (range.start as u32, range.end as u32);
        self.tree.spans.push(Span { start, end, link: target, ..span });
        self.tree.aliases.push(id);
        self.cursor = range.end;
        self.finish(id, 0, extent);
        Ok(())
    }

    fn check_depth(&self, height: usize, at: usize) -> Result<(), Error> {
        if self.open.len() + height > MAX_DEPTH {
            return Err(Error::new(at, format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(())
    }

    fn open(
        &mut self,
        shape: Shape,
        properties: Properties<'_>,
        range: Range<usize>,
    ) -> Result<(), Error> {
        self.check_depth(1, range.start)?;
        let mut span = self.enter(shape)?;
        self.skip_properties(properties);
        let start = text::skip_trivia(self.text, self.cursor);
        span.start = start as u32;
        if matches!(shape, Shape::FlowMap | Shape::FlowSeq) {
            (span.start, self.cursor) = (range.start as u32, range.end);
        }
        if let (Shape::BlockSeq, None, Some(parent)) =
            (shape, self.tree.indents_lists, self.open.last())
            && parent.shape == Shape::BlockMap
        {
            let key = self.tree.spans[parent.id as usize].start as usize;
            self.tree.indents_lists =
                Some(text::column(self.text, start) > text::column(self.text, key));
        }
        let (id, anchor) = (self.tree.spans.len() as u32, properties.anchor);
        let extent = Extent { weight: NODE_WEIGHT, height: 1 };
        self.open.push(OpenCollection { id, shape, anchor, children: 0, extent });
        self.tree.spans.push(span);
        Ok(())
    }

    fn close(&mut self, range: Range<usize>) {
        let Some(collection) = self.open.pop() else { return };
        if matches!(collection.shape, Shape::FlowMap | Shape::FlowSeq) {
            self.cursor = range.start + 1;
        }
        let next = self.tree.spans.len() as u32;
        let span = &mut self.tree.spans[collection.id as usize];
        (span.end, span.link) = (self.cursor as u32, next);
        self.finish(collection.id, collection.anchor, collection.extent);
    }

    fn finish(&mut self, id: u32, anchor: usize, extent: Extent) {
        if anchor != 0 {
            self.anchors.insert(anchor, (id, extent));
        }
        let Some(parent) = self.open.last_mut() else { return };
        if parent.shape.is_map() && parent.children % 2 == 0 {
            let key = Node { tree: self.tree, id };
            let shape = key.resolve().shape();
            if shape.is_collection() || shape == Shape::Empty {
                let at = key.range().start;
                if let Some(document) = self.tree.documents.last_mut() {
                    document.odd_key.get_or_insert(at);
                }
            }
        }
        parent.children += 1;
        parent.extent.weight += extent.weight;
        parent.extent.height = parent.extent.height.max(extent.height + 1);
    }
}
