//! CEL's words, signs and literals.

use crate::engine::cel::issue::{Cause, Issue};
use crate::engine::cel::value::Value;
use crate::engine::go::{ESCAPES, digits};

const SIGNS: &str = "== != <= >= && || < > [ ] { } ( ) . , - ! ? : + * / %";
const RESERVED: &str = "as break const continue else false for function if import in let loop package namespace null return true var void while";

pub fn is_reserved(word: &str) -> bool {
    RESERVED.split(' ').any(|reserved| reserved == word)
}

#[derive(Clone)]
pub struct Token<'t> {
    pub at: usize,
    pub text: &'t str,
    pub class: Class,
}

#[derive(Clone)]
pub enum Class {
    Sign,
    Word,
    /// Their values wait for a minus that may come before.
    Int,
    Double,
    Constant(Value),
    End,
}

/// The last one is the end.
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, Issue> {
    let (mut all, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\x0c']);
        let at = text.len() - rest.len();
        if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if rest.is_empty() {
            all.push(Token { at, text: "<EOF>", class: Class::End });
            return Ok(all);
        } else {
            let (class, after) =
                token(rest).map_err(|message| Issue::new(at, message, Cause::Syntax))?;
            all.push(Token { at, text: &rest[..rest.len() - after.len()], class });
            rest = after;
        }
    }
}

fn unrecognised(text: &str) -> String {
    format!("Syntax error: token recognition error at: '{}'", text.replace('\n', "\\n"))
}

/// Also gives the text after it.
fn token(text: &str) -> Result<(Class, &str), String> {
    let after_bytes = text.strip_prefix(['b', 'B']);
    let after_raw = after_bytes.unwrap_or(text).strip_prefix(['r', 'R']);
    let quoted = after_raw.or(after_bytes).unwrap_or(text);
    if quoted.starts_with(['"', '\'']) {
        return string(quoted, after_bytes.is_some(), after_raw.is_some());
    }
    if !digits(text.strip_prefix('.').unwrap_or(text)).0.is_empty() {
        return number(text);
    }
    let after = text.trim_start_matches(|sign: char| sign.is_ascii_alphanumeric() || sign == '_');
    let class = match &text[..text.len() - after.len()] {
        "" if text.starts_with('`') => return Err("unsupported syntax: '`'".into()),
        "" => {
            let after = SIGNS.split(' ').find_map(|sign| text.strip_prefix(sign));
            return after
                .map(|after| (Class::Sign, after))
                .ok_or_else(|| unrecognised(&text[..text.ceil_char_boundary(1)]));
        }
        "in" => Class::Sign,
        "true" => Class::Constant(true.into()),
        "false" => Class::Constant(false.into()),
        "null" => Class::Constant(Value::Null),
        _ => Class::Word,
    };
    Ok((class, after))
}

fn number(text: &str) -> Result<(Class, &str), String> {
    let is_hex = |sign: char| sign.is_ascii_hexdigit();
    let hex = text.strip_prefix("0x").filter(|rest| rest.starts_with(is_hex));
    let after_whole = hex.map_or(digits(text).1, |rest| rest.trim_start_matches(is_hex));
    if let Some(after) = after_whole.strip_prefix(['u', 'U']) {
        let start = hex.unwrap_or(text);
        let value = u64::from_str_radix(
            &start[..start.len() - after_whole.len()],
            if hex.is_some() { 16 } else { 10 },
        );
        return Ok((
            Class::Constant(Value::Uint(value.map_err(|_| "invalid uint literal")?)),
            after,
        ));
    }
    let after_digits = |rest| {
        Some(digits(rest)).filter(|parts| !parts.0.is_empty() && hex.is_none()).map(|parts| parts.1)
    };
    let after = after_whole.strip_prefix('.').and_then(after_digits).unwrap_or(after_whole);
    let exponent =
        after.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let after = exponent.and_then(after_digits).unwrap_or(after);
    Ok((if after.len() == after_whole.len() { Class::Int } else { Class::Double }, after))
}

fn string(text: &str, is_bytes: bool, is_raw: bool) -> Result<(Class, &str), String> {
    let quote = &text[..if text.starts_with("'''") || text.starts_with("\"\"\"") { 3 } else { 1 }];
    let (mut rest, mut bytes) = (&text[quote.len()..], Vec::new());
    while !rest.starts_with(quote) {
        let broken = |rest: &str| {
            unrecognised(&text[..text.len() - rest.len() + rest.ceil_char_boundary(1)])
        };
        let mut letter = rest
            .chars()
            .next()
            .filter(|letter| quote.len() == 3 || !"\r\n".contains(*letter))
            .ok_or_else(|| broken(rest))?;
        rest = &rest[letter.len_utf8()..];
        if letter == '\r' {
            (letter, rest) = ('\n', rest.strip_prefix('\n').unwrap_or(rest));
        } else if letter == '\\' && !is_raw {
            let (code, after) = escape(rest).ok_or_else(|| broken(rest))?;
            let is_unicode = rest.starts_with(['u', 'U']);
            rest = after;
            match is_bytes {
                true if is_unicode => return Err("unable to unescape string".into()),
                true => {
                    bytes.push(code as u8);
                    continue;
                }
                false => letter = char::from_u32(code).ok_or("invalid unicode code point")?,
            }
        }
        bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes());
    }
    let value = if is_bytes {
        Value::Bytes(bytes.into())
    } else {
        (*String::from_utf8_lossy(&bytes)).into()
    };
    Ok((Class::Constant(value), &rest[quote.len()..]))
}

/// `text` follows a backslash.
fn escape(text: &str) -> Option<(u32, &str)> {
    let (start, length, radix) = match text.chars().next()? {
        'x' | 'X' => (1, 2, 16),
        'u' => (1, 4, 16),
        'U' => (1, 8, 16),
        '0'..='3' => (0, 3, 8),
        sign @ ('\'' | '?' | '`') => return Some((sign.into(), &text[1..])),
        sign => {
            return ESCAPES
                .iter()
                .find(|pair| pair.0 == sign)
                .map(|pair| (pair.1.into(), &text[1..]));
        }
    };
    let (code, after) =
        text[start..].split_at_checked(length).filter(|parts| !parts.0.starts_with('+'))?;
    Some((u32::from_str_radix(code, radix).ok()?, after))
}
