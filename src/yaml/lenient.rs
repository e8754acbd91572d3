//! Reads the YAML that kubectl reads and a strict parser does not.
//!
//! The parser is shown a copy of the text in which each such spot is masked by as many other bytes.
//! The tree keeps the real text, so every offset is true and every byte is written back.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;

use super::parse::{Objection, Stop, extend};
use super::text::{self, BOM};
use super::tree::Shape;
use super::{Error, Tree, repeated_keys};

pub const MAX_INPUT_BYTES: usize = 256 << 20;
/// Each spot costs another parse of its document. This bounds them all, beside the text's own size.
const MAX_REREAD_BYTES: usize = 32 << 20;

impl Tree {
    /// Parses `text`, or hands it back with the error.
    pub fn parse(text: String) -> Result<Self, (Error, String)> {
        let tree = Self::parse_with_repeated_keys(text)?;
        match repeated_keys::find(&tree) {
            None => Ok(tree),
            Some(error) => Err((error, tree.text)),
        }
    }

    /// For what is only turned into JSON, where the last of a repeated key counts.
    pub fn parse_with_repeated_keys(text: String) -> Result<Self, (Error, String)> {
        match read(&text, Cow::Borrowed(&text)) {
            Ok(tree) => Ok(Self { text, ..tree }),
            Err(error) => Err((error, text)),
        }
    }
}

/// The tree lacks its text. `shown` is as long as `text`.
pub(super) fn read<'t>(text: &'t str, shown: Cow<'t, str>) -> Result<Tree, Error> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Error::new(0, format!("larger than {} MiB", MAX_INPUT_BYTES >> 20)));
    }
    let mut masked = Masked { real: text, shown, dashes: None };
    // kubectl cuts a stream at each such line before it parses anything.
    let separators = memmem::find_iter(text.as_bytes(), "---#");
    for separator in separators.filter(|&at| text::at_line_start(text, at)) {
        masked.blank_comment(separator + "---".len());
    }
    let tree = masked.parse().or_else(|error| concatenated_json(text).unwrap_or(Err(error)))?;
    if masked.unmask_dashes_in_text(&tree) { masked.parse() } else { Ok(tree) }
}

/// JSON objects one after the other, as `jq` prints them. `None` for any other text.
fn concatenated_json(text: &str) -> Option<Result<Tree, Error>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut starts = vec![0];
    while let Some(value) = values.next() {
        value.ok()?;
        starts.push(text::skip_trivia(text, values.byte_offset()));
    }
    if starts.len() <= 2 {
        return None;
    }
    let mut tree = Tree { is_json_stream: true, ..Tree::sized_for(text) };
    let parsed = starts.windows(2).try_for_each(|pair| extend(&mut tree, text, pair[0]..pair[1]));
    Some(parsed.map(|()| tree).map_err(|stop| stop.error))
}

struct Masked<'t> {
    real: &'t str,
    shown: Cow<'t, str>,
    /// The dashes that were masked on suspicion, once one was objected to.
    dashes: Option<Vec<usize>>,
}

impl Masked<'_> {
    fn parse(&mut self) -> Result<Tree, Error> {
        let (mut tree, mut start) = (Tree::sized_for(self.real), 0);
        let mut budget = MAX_REREAD_BYTES + 8 * self.real.len();
        while let Err(stop) = extend(&mut tree, &self.shown, start..self.shown.len()) {
            start = tree.forget_document_after(start);
            match budget.checked_sub(stop.error.offset.saturating_sub(start)) {
                Some(left) if self.mask(&stop) => budget = left,
                _ => return Err(explained(self.real, stop)),
            }
        }
        Ok(tree)
    }

    /// Returns whether kubectl accepts what the parser stopped at.
    fn mask(&mut self, stop: &Stop) -> bool {
        let at = stop.error.offset;
        let rest = self.shown.get(at..).unwrap_or_default();
        match stop.objection {
            Objection::LoneDash if rest.starts_with('-') => self.mask_dashes(at),
            Objection::TouchingComment if rest.starts_with('#') => self.blank_comment(at),
            // What joining two files from Windows leaves.
            Objection::Bom if rest.starts_with(BOM) && follows_separator(self.real, at) => {
                self.replace(at..at + BOM.len(), "  \n");
            }
            Objection::TabInBrackets => {
                let line = text::line_start(&self.shown, at);
                let tabs =
                    self.shown[line..].bytes().take_while(|byte| b" \t".contains(byte)).count();
                if !self.shown[line..line + tabs].contains('\t') {
                    return false;
                }
                self.replace(line..line + tabs, &" ".repeat(tabs));
            }
            _ => return false,
        }
        true
    }

    fn replace(&mut self, range: Range<usize>, mask: &str) {
        self.shown.to_mut().replace_range(range, mask);
    }

    fn blank_comment(&mut self, at: usize) {
        let end = text::line_end(&self.shown, at);
        self.replace(at..end, &" ".repeat(end - at));
    }

    /// `[apply, -f, -]` can stand in every item of a long list, so all that look like it are masked
    /// at once. A letter for a dash changes the structure of nothing.
    fn mask_dashes(&mut self, at: usize) {
        self.replace(at..at + 1, "x");
        if self.dashes.is_none() {
            let bytes = self.real.as_bytes();
            let is_lone = |&dash: &usize| {
                b"[{, \t\n\r".contains(&bytes[dash - 1])
                    && bytes.get(dash + 1).is_some_and(|next| b",]}".contains(next))
            };
            let later = memchr::memchr_iter(b'-', &bytes[at + 1..]).map(|offset| at + 1 + offset);
            let dashes: Vec<_> =
                later.filter(is_lone).filter(|&dash| self.shown.as_bytes()[dash] == b'-').collect();
            dashes.iter().for_each(|&dash| self.replace(dash..dash + 1, "x"));
            self.dashes = Some(dashes);
        }
    }

    /// Takes back the masks that turned out to lie in other text. Returns whether there were any.
    fn unmask_dashes_in_text(&mut self, tree: &Tree) -> bool {
        let Some(mut dashes) = self.dashes.replace(Vec::new()) else { return false };
        let lone = tree
            .spans
            .iter()
            .filter(|span| span.shape == Shape::Plain && span.end == span.start + 1);
        let lone: foldhash::HashSet<_> = lone.map(|span| span.start as usize).collect();
        dashes.retain(|dash| !lone.contains(dash));
        dashes.iter().for_each(|&dash| self.replace(dash..dash + 1, "-"));
        !dashes.is_empty()
    }
}

fn follows_separator(text: &str, at: usize) -> bool {
    let before = text[..at].strip_suffix('\n').map(|before| before.trim_end_matches('\r'));
    before.is_some_and(|before| before[text::line_start(before, before.len())..].starts_with("---"))
}

/// kubectl reads these too, but no mask of the same length can stand for them.
fn explained(text: &str, Stop { error, objection }: Stop) -> Error {
    let rest = text.get(error.offset..).unwrap_or_default();
    let word = rest.split_whitespace().next().unwrap_or_default();
    let cause = match objection {
        Objection::MissingColon if word.starts_with('*') && word.ends_with(':') => {
            "an alias that is used as a key needs a space before its colon"
        }
        Objection::MissingColon if word.starts_with(['|', '>']) => {
            "this block scalar's header must stand on the line of its key, or be indented below it"
        }
        Objection::UnknownEscape
            if rest.split('"').nth(1).is_some_and(|text| text.contains("\\'")) =>
        {
            "\\' is no escape in YAML; between double quotes, write the ' alone"
        }
        _ => return error,
    };
    Error::new(error.offset, format!("not valid YAML: {cause}"))
}
