//! Where a part of a scalar's value is written, as a line of Rego is inside a block.

use std::ops::Range;

use super::Node;
use super::path::{Path, Segment};
use super::tree::Shape;

impl Node<'_> {
    pub fn find(self, path: &Path) -> Option<Self> {
        path.segments().iter().try_fold(self, |node, segment| match segment {
            Segment::Key(name) => node.get(name),
            Segment::Index(index) => node.items().nth(*index),
        })
    }

    /// Whether this is a scalar with no quotes and no block header.
    pub fn is_plain(self) -> bool {
        self.resolve().shape() == Shape::Plain
    }

    /// The bytes of the source that spell `part` of this scalar's text.
    ///
    /// Every style changes only white space and escapes, so the nth visible character of the value
    /// is the nth one written.
    pub fn locate_text(self, part: Range<usize>) -> Option<Range<usize>> {
        let visible = |text: &str| text.chars().filter(|letter| !letter.is_whitespace()).count();
        let text = self.text()?;
        let (before, within) = (visible(text.get(..part.start)?), visible(text.get(part)?));
        // A part past the end, as where a closing brace is missing, points at the last character.
        let before = before.min(visible(text).checked_sub(1)?);
        let mut written = self.resolve().visible_characters().skip(before).take(within.max(1));
        let first = written.next()?;
        Some(first.start..written.last().map_or(first.end, |last| last.end))
    }

    fn visible_characters(self) -> impl Iterator<Item = Range<usize>> {
        let (shape, Range { mut start, mut end }) = (self.shape(), self.range());
        if matches!(shape, Shape::SingleQuoted | Shape::DoubleQuoted) {
            (start, end) = (start + 1, end - 1);
        } else if shape == Shape::BlockScalar {
            start += self.tree.text[start..end].find(['\n', '\r']).unwrap_or(0);
        }
        std::iter::from_fn(move || {
            loop {
                let mut letters = self.tree.text.get(start..end)?.chars();
                let (length, is_visible) = match (shape, letters.next()?, letters.next()) {
                    (Shape::SingleQuoted, '\'', _) => (2, true),
                    (Shape::DoubleQuoted, '\\', Some('x')) => (4, true),
                    (Shape::DoubleQuoted, '\\', Some('u')) => (6, true),
                    (Shape::DoubleQuoted, '\\', Some('U')) => (10, true),
                    (Shape::DoubleQuoted, '\\', Some(sign)) => {
                        (1 + sign.len_utf8(), !sign.is_whitespace() && !"ntrvfN_LP".contains(sign))
                    }
                    (_, letter, _) => (letter.len_utf8(), !letter.is_whitespace()),
                };
                start += length;
                if is_visible {
                    return Some(start - length..start);
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::yaml::Tree;

    #[test]
    fn a_word_is_found_in_every_style() {
        for source in [
            "a: | # é\n  x := \"é\"\n\n    word y\n",
            "a: >-\r\n  x\r\n  word\r\n",
            "a: x y\n  word\n",
            "a: 'it''s word'\n",
            "a: \"x\\n\\t\\\"\\u00e9\\\n  \\ word\"\n",
            "b: &code |\n  x word\na: *code\n",
        ] {
            let tree = Tree::parse(source.to_owned()).unwrap();
            let node = tree.document(0).root().get("a").unwrap();
            let start = node.text().unwrap().find("word").unwrap();
            assert_eq!(&source[node.locate_text(start..start + 4).unwrap()], "word", "{source}");
        }
    }
}
