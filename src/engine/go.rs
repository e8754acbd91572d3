//! How Go prints and reads values, which both engines show.

use std::fmt::Write;

use crate::yaml::go_float;

/// The table of zones has no summer time after this year, where Go's goes on.
pub const LAST_YEAR_OF_ZONES: i32 = 2099;

/// As `%q`.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    quoted_with(text, '"', false)
}

pub fn quoted_with(text: impl AsRef<[u8]>, quote: char, only_ascii: bool) -> String {
    let mut out = String::from(quote);
    for chunk in text.as_ref().utf8_chunks() {
        for letter in chunk.valid().chars() {
            let code = u32::from(letter);
            _ = match escape(letter).filter(|sign| *sign != '"') {
                _ if letter == quote => write!(out, "\\{quote}"),
                Some(sign) => write!(out, "\\{sign}"),
                None if is_printable(letter) && (letter.is_ascii() || !only_ascii) => {
                    write!(out, "{letter}")
                }
                None if code < 0x80 => write!(out, "\\x{code:02x}"),
                None if code < 0x1_0000 => write!(out, "\\u{code:04x}"),
                None => write!(out, "\\U{code:08x}"),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\x{byte:02x}"));
    }
    out.push(quote);
    out
}

/// The sign after a backslash, and the character that the two stand for.
pub const ESCAPES: [(char, char); 9] = [
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('v', '\x0b'),
    ('\\', '\\'),
    ('"', '"'),
];

pub fn escape(letter: char) -> Option<char> {
    ESCAPES.iter().find(|pair| pair.1 == letter).map(|pair| pair.0)
}

fn is_printable(letter: char) -> bool {
    match letter.is_ascii() {
        true => !letter.is_ascii_control(),
        // Rust escapes the same characters, and a combining mark too if it comes first.
        false => format!("a{letter}").escape_debug().count() == 2,
    }
}

/// As `%g`.
pub fn float(value: f64) -> String {
    non_finite(value).map_or_else(|| go_float(value), str::to_owned)
}

pub fn non_finite(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("+Inf"),
        f64::NEG_INFINITY => Some("-Inf"),
        _ => value.is_nan().then_some("NaN"),
    }
}

/// The leading digits, and the rest.
pub fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The error of `function` in Go's `strconv`, for text that it does not take.
pub fn number_error(function: &str, text: &str) -> String {
    let (number, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let why =
        if number.is_empty() || !rest.is_empty() { "invalid syntax" } else { "value out of range" };
    format!("strconv.{function}: parsing {}: {why}", quoted(text))
}

pub const SECOND: i64 = 1_000_000_000;

/// In nanoseconds, of a text such as `-1h30.5m`.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i128;
    loop {
        let (whole, after) = digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), digits);
        let length = after.find(|sign: char| sign == '.' || sign.is_ascii_digit());
        let (unit, after) = after.split_at(length.unwrap_or(after.len()));
        let unit = match unit {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let number =
            |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u64>().ok() };
        let fraction = &fraction[..fraction.len().min(18)];
        let part = number(fraction)? as f64 * (unit as f64 / 10_f64.powi(fraction.len() as i32));
        total = total.checked_add(i128::from(number(whole)?) * i128::from(unit) + part as i128)?;
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}
