//! Cuts a module into tokens. Which words are keywords depends on the imports, so here none is.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Text,
    /// The text of a template string, up to an expression or its end, and what it is quoted by.
    Template(u8),
    Sign,
    /// Nothing follows it.
    Illegal(&'static str),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub class: Class,
    pub text: &'t str,
    pub start: usize,
    pub follows_space: bool,
    pub starts_line: bool,
}

/// The last one is `End` or `Illegal`.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut all, mut rest) = (Vec::new(), text.strip_prefix('\u{feff}').unwrap_or(text));
    // The quote of the template string that each open brace is an expression of.
    let mut braces = Vec::new();
    loop {
        let before = rest;
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
        while rest.starts_with('#') {
            rest = rest[rest.find('\n').unwrap_or(rest.len())..]
                .trim_start_matches([' ', '\t', '\r', '\n']);
        }
        let gap = &before[..before.len() - rest.len()];
        let (class, length) = match *rest.as_bytes() {
            [b'$', quote @ (b'"' | b'`'), ..] => template(rest.as_bytes(), 2, quote),
            [b'}', ..] if let Some(quote) = braces.pop().flatten() => {
                template(rest.as_bytes(), 1, quote)
            }
            _ => first(rest),
        };
        if rest[..length].ends_with('{') {
            braces.push(if let Class::Template(quote) = class { Some(quote) } else { None });
        }
        all.push(Token {
            class,
            text: &rest[..length],
            start: text.len() - rest.len(),
            follows_space: !gap.is_empty(),
            starts_line: gap.contains('\n'),
        });
        if matches!(class, Class::End | Class::Illegal(_)) {
            return all;
        }
        rest = &rest[length..];
    }
}

fn is_in_word(sign: u8) -> bool {
    sign.is_ascii_alphanumeric() || sign == b'_'
}

fn first(text: &str) -> (Class, usize) {
    match text.as_bytes() {
        [] => (Class::End, 0),
        [b'0'..=b'9', ..] => number(text.as_bytes()),
        [sign, ..] if is_in_word(*sign) => {
            (Class::Word, text.bytes().take_while(|sign| is_in_word(*sign)).count())
        }
        [b'"', ..] => string(text.as_bytes()),
        [b'`', ..] => match text[1..].find('`') {
            Some(length) => (Class::Text, length + 2),
            None => (Class::Illegal("this string is not closed"), 1),
        },
        [b':' | b'=' | b'<' | b'>' | b'!', b'=', ..] => (Class::Sign, 2),
        [sign, ..] if b"[]{}(),:+-*/%&|=<>;.".contains(sign) => (Class::Sign, 1),
        [b'\'', ..] => (Class::Illegal("a string takes double quotes or backquotes"), 1),
        _ => (Class::Illegal("Rego has no such sign"), 0),
    }
}

fn number(text: &[u8]) -> (Class, usize) {
    let digits_from = |at: usize| {
        let count = text.iter().skip(at).take_while(|sign| sign.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let length = || {
        let mut end = digits_from(0)?;
        if text.get(end) == Some(&b'.') {
            end = digits_from(end + 1)?;
        }
        if matches!(text.get(end), Some(b'e' | b'E')) {
            end =
                digits_from(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
        }
        Some(end).filter(|&end| !text.get(end).copied().is_some_and(is_in_word))
    };
    length().map_or((Class::Illegal("this is no number"), 1), |length| (Class::Number, length))
}

fn template(text: &[u8], mut at: usize, quote: u8) -> (Class, usize) {
    loop {
        at += match text[at..] {
            [sign, ..] if sign == quote || sign == b'{' => return (Class::Template(quote), at + 1),
            [] => return (Class::Illegal("this string is not closed"), 1),
            [b'\\', next, ..] if quote == b'"' || next == b'{' => 2,
            _ => 1,
        };
    }
}

fn string(text: &[u8]) -> (Class, usize) {
    let mut at = 1;
    loop {
        at += match text[at..] {
            [b'"', ..] => return (Class::Text, at + 1),
            [] | [b'\n', ..] => return (Class::Illegal("this string is not closed"), 1),
            [b'\\', escape, ..] if b"\\\"/bfnrtu".contains(&escape) => 2,
            [b'\\', ..] => {
                let problem = "this string has an escape that only a string in backquotes can have";
                return (Class::Illegal(problem), 1);
            }
            _ => 1,
        };
    }
}
