//! Byte offsets as the lines and columns that people and editors use.

use super::text;

/// Counted from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    const START: Self = Self { line: 1, column: 1 };

    pub fn of(text: &str, offset: usize) -> Self {
        Self::START.advance(text, 0, offset)
    }

    fn advance(mut self, text: &str, from: usize, to: usize) -> Self {
        let bytes = text.as_bytes();
        for at in from..to.min(bytes.len()) {
            let is_half_of_crlf = bytes[at] == b'\r' && bytes.get(at + 1) == Some(&b'\n');
            if text::is_break(bytes[at]) && !is_half_of_crlf {
                self = Self { line: self.line + 1, column: 1 };
            } else if text.is_char_boundary(at)
                && !(self.column == 1 && text[at..].starts_with(text::BOM))
            {
                self.column += 1;
            }
        }
        self
    }
}

/// Positions at fixed intervals, so that a look-up stays cheap even when all is on one line.
#[derive(Clone, Debug)]
pub struct LineIndex(Vec<Position>);

impl LineIndex {
    const INTERVAL: usize = 512;

    pub fn new(text: &str) -> Self {
        let mut positions = vec![Position::START];
        for block in 0..text.len() / Self::INTERVAL {
            let from = block * Self::INTERVAL;
            positions.push(positions[block].advance(text, from, from + Self::INTERVAL));
        }
        Self(positions)
    }

    pub fn position(&self, text: &str, offset: usize) -> Position {
        let block = offset.min(text.len()) / Self::INTERVAL;
        self.0[block].advance(text, block * Self::INTERVAL, offset)
    }
}
