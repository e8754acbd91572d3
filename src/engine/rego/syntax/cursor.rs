//! Where the parser stands, and which words are keywords there.

use super::lexer::{Class, Token, tokens};
use crate::engine::rego::tree::Span;
use crate::gatekeeper::code::RegoVersion;

/// How deeply terms may nest. Each operator of a chain counts as a level.
pub const MOST_LEVELS: usize = 200;
/// How often each token may be read on average, since some terms are tried in two ways.
const MOST_READINGS: usize = 64;

const KEYWORDS: [&str; 11] =
    ["not", "package", "import", "as", "default", "else", "with", "null", "true", "false", "some"];
pub const V1_KEYWORDS: [&str; 4] = ["if", "contains", "in", "every"];

pub struct SyntaxError {
    pub at: Span,
    pub trouble: Trouble,
}

pub enum Trouble {
    Malformed(String),
    TooDeep,
}

pub type Parsed<T> = Result<T, SyntaxError>;

pub struct Cursor<'t> {
    tokens: Vec<Token<'t>>,
    pub(super) position: usize,
    /// Where the statement or the head starts. Only there can a keyword be a name.
    pub(super) opening: usize,
    pub(super) module: usize,
    pub(super) version: RegoVersion,
    /// Those of v1's keywords that count so far.
    pub(super) imported: Vec<&'static str>,
    pub(super) depth: usize,
    readings: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str, module: usize, version: RegoVersion) -> Self {
        let imported = if version == RegoVersion::V1 { V1_KEYWORDS.to_vec() } else { Vec::new() };
        Self {
            tokens: tokens(text),
            position: 0,
            opening: 0,
            module,
            version,
            imported,
            depth: 0,
            readings: 0,
        }
    }

    pub(super) fn token(&self) -> Token<'t> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, count: usize) -> Token<'t> {
        self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    pub(super) fn advance(&mut self) -> Token<'t> {
        let token = self.token();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        self.readings += 1;
        token
    }

    pub(super) fn is_keyword(&self, word: &str) -> bool {
        KEYWORDS.contains(&word) || self.imported.contains(&word)
    }

    /// Whether a key follows this word at once, which makes even a keyword a name.
    pub(super) fn starts_reference(&self) -> bool {
        let next = self.ahead(1);
        self.token().class == Class::Word && !next.follows_space && matches!(next.text, "." | "[")
    }

    /// Whether this sign or keyword is next.
    pub(super) fn is_at(&self, wanted: &str) -> bool {
        let token = self.token();
        // Within a line, a collection may follow these with no space.
        let takes_term = || ["as", "contains", "if"].contains(&wanted) && !token.starts_line;
        let is_name = || self.starts_reference() && !takes_term();
        token.text == wanted
            && (token.class == Class::Sign || self.is_keyword(wanted) && !is_name())
    }

    pub(super) fn is_at_name(&self) -> bool {
        let token = self.token();
        token.class == Class::Word
            && (!self.is_keyword(token.text)
                || self.position == self.opening && self.starts_reference())
    }

    pub(super) fn take(&mut self, wanted: &str) -> bool {
        let is_there = self.is_at(wanted);
        if is_there {
            self.advance();
        }
        is_there
    }

    pub(super) fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.take(wanted) { Ok(()) } else { Err(self.unexpected(&format!("`{wanted}`"))) }
    }

    pub(super) fn here(&self) -> Span {
        self.span_of(self.token())
    }

    fn span_of(&self, token: Token<'_>) -> Span {
        Span { module: self.module, start: token.start, end: token.start + token.text.len() }
    }

    /// From the start of `first` to the last token that was read.
    pub(super) fn since(&self, first: Span) -> Span {
        let last = self.span_of(self.tokens[self.position.saturating_sub(1)]);
        Span { end: last.end.max(first.start), ..first }
    }

    pub(super) fn unexpected(&self, expected: &str) -> SyntaxError {
        let token = self.token();
        let problem = match token.class {
            Class::Illegal(problem) => problem.to_owned(),
            Class::End => format!("expected {expected}, and the module ends"),
            Class::Text | Class::Template(_) => format!("expected {expected}, found a string"),
            _ => format!("expected {expected}, found `{}`", token.text),
        };
        malformed(self.here(), problem)
    }

    /// Whoever calls this restores `depth`.
    pub(super) fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        match self.depth > MOST_LEVELS || self.readings > MOST_READINGS * self.tokens.len() {
            true => Err(SyntaxError { at: self.here(), trouble: Trouble::TooDeep }),
            false => Ok(()),
        }
    }

    /// If the text is not what `parse` wants, nothing is read.
    pub(super) fn attempt<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let before = (self.position, self.depth);
        match parse(self) {
            Err(SyntaxError { trouble: Trouble::Malformed(_), .. }) => {
                (self.position, self.depth) = before;
                Ok(None)
            }
            parsed => parsed.map(Some),
        }
    }

    pub(super) fn first_template_string(&self) -> Option<Span> {
        let first = self.tokens.iter().find(|token| matches!(token.class, Class::Template(_)));
        first.map(|token| self.span_of(*token))
    }

    /// The first word that stands where only a keyword of v1 could, and is none in this module.
    pub fn stray_keyword(&self) -> Option<Span> {
        let is_name = |token: Token<'_>| token.class == Class::Word && !self.is_keyword(token.text);
        let stray = self.tokens.array_windows().find(|&&[before, word, after]| {
            let follows_term = !word.starts_line
                && (is_name(before)
                    || matches!(before.class, Class::Text | Class::Number)
                    || matches!(before.text, ")" | "]" | "true" | "false"));
            is_name(word)
                && match word.text {
                    "if" | "in" | "contains" => follows_term,
                    "every" => before.text != "." && is_name(after) && !after.starts_line,
                    _ => false,
                }
        });
        stray.map(|tokens| self.span_of(tokens[1]))
    }
}

pub fn malformed(at: Span, problem: impl Into<String>) -> SyntaxError {
    SyntaxError { at, trouble: Trouble::Malformed(problem.into()) }
}
