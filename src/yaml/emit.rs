//! Writes new values. No serialiser on crates.io quotes `on` or `1_000` as Kubernetes needs, or
//! can match the indentation, line ends and flow style of the text around an insertion.

use std::fmt::Write;
use std::iter::repeat_n;

use serde_json::Value;

use super::{Fragment, Scalar, text};

#[derive(Clone, Copy)]
pub struct Style {
    pub newline: &'static str,
    pub indents_lists: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { newline: "\n", indents_lists: true }
    }
}

/// A whole document in block style.
pub fn to_block(value: &Value, style: Style) -> String {
    let mut out = String::new();
    write_lines(&mut out, value, 0, style);
    out
}

pub(super) fn pad(out: &mut String, indent: usize) {
    out.extend(repeat_n(' ', indent));
}

/// Whether block style writes this value on the line of its key.
pub(super) fn is_inline(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        _ => true,
    }
}

/// Writes a value whose first line is already indented.
fn write_lines(out: &mut String, value: &Value, indent: usize, style: Style) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (position, (key, value)) in map.iter().enumerate() {
                pad(out, if position == 0 { 0 } else { indent });
                write_string(out, key, false);
                out.push(':');
                write_after_colon(out, value, indent, style);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                write_dash(out, if position == 0 { 0 } else { indent });
                write_lines(out, item, indent + 2, style);
            }
        }
        _ => {
            write_inline(out, value);
            out.push_str(style.newline);
        }
    }
}

fn write_dash(out: &mut String, indent: usize) {
    pad(out, indent);
    out.push_str("- ");
}

fn child_indent(indent: usize, is_list: bool, style: Style) -> usize {
    if is_list && !style.indents_lists { indent } else { indent + 2 }
}

fn write_after_colon(out: &mut String, value: &Value, indent: usize, style: Style) {
    let indent = child_indent(indent, value.is_array(), style);
    if is_inline(value) {
        out.push(' ');
    } else {
        out.push_str(style.newline);
        pad(out, indent);
    }
    write_lines(out, value, indent, style);
}

/// Writes one item of a block list whose dashes stand at `indent`.
pub fn write_item(out: &mut String, item: &Fragment, indent: usize, style: Style) {
    write_dash(out, indent);
    write_fragment(out, item, indent + 2, style);
}

pub(super) fn write_entry(
    out: &mut String,
    key: &str,
    value: &Fragment,
    indent: usize,
    style: Style,
) {
    pad(out, indent);
    write_string(out, key, false);
    out.push(':');
    match value {
        Fragment::Value(value) => write_after_colon(out, value, indent, style),
        Fragment::Text(_) => {
            out.push_str(style.newline);
            write_below_key(out, value, indent, style);
        }
    }
}

/// Writes a collection on the lines below a key that stands at `indent`.
pub(super) fn write_below_key(out: &mut String, value: &Fragment, indent: usize, style: Style) {
    let is_list = match value {
        Fragment::Value(value) => value.is_array(),
        Fragment::Text(text) => text.starts_with("- "),
    };
    let indent = child_indent(indent, is_list, style);
    pad(out, indent);
    write_fragment(out, value, indent, style);
}

pub(super) fn write_fragment(out: &mut String, fragment: &Fragment, indent: usize, style: Style) {
    match fragment {
        Fragment::Value(value) => write_lines(out, value, indent, style),
        Fragment::Text(source) if indent == 0 => out.push_str(source),
        Fragment::Text(source) => {
            for (position, line) in text::lines(source).enumerate() {
                let is_bare = position == 0 || line.bytes().all(text::is_break);
                pad(out, if is_bare { 0 } else { indent });
                out.push_str(line);
            }
        }
    }
}

pub(super) fn write_inline(out: &mut String, value: &Value) {
    match value {
        Value::String(text) => write_string(out, text, false),
        _ => Flow::default().write(out, value),
    }
}

/// How to write inside brackets.
#[derive(Clone, Default)]
pub(super) struct Flow {
    pub json: bool,
    /// The line break and indentation before each child, where each stands on its own line.
    pub line: Option<String>,
}

impl Flow {
    pub fn write(&self, out: &mut String, value: &Value) {
        match value {
            Value::String(text) if self.json => write_double_quoted(out, text),
            Value::String(text) => write_string(out, text, true),
            Value::Array(items) => self.write_all(out, ['[', ']'], items.iter().map(|v| (None, v))),
            Value::Object(map) => {
                self.write_all(out, ['{', '}'], map.iter().map(|(k, v)| (Some(k.as_str()), v)));
            }
            other => drop(write!(out, "{other}")),
        }
    }

    pub fn write_child(&self, out: &mut String, key: Option<&str>, value: &Value) {
        if let Some(key) = key {
            self.write(out, &key.into());
            out.push_str(": ");
        }
        self.write(out, value);
    }

    pub fn separator(&self) -> &str {
        self.line.as_deref().unwrap_or(" ")
    }

    fn write_all<'v>(
        &self,
        out: &mut String,
        [open, close]: [char; 2],
        children: impl ExactSizeIterator<Item = (Option<&'v str>, &'v Value)>,
    ) {
        let line = self.line.as_ref().filter(|_| children.len() > 0);
        let inner = Self { json: self.json, line: line.map(|line| format!("{line}  ")) };
        out.push(open);
        for (position, (key, value)) in children.enumerate() {
            if position > 0 {
                out.push(',');
            }
            if position > 0 || line.is_some() {
                out.push_str(inner.separator());
            }
            inner.write_child(out, key, value);
        }
        out.push_str(line.map_or("", String::as_str));
        out.push(close);
    }
}

fn write_string(out: &mut String, text: &str, in_flow: bool) {
    if is_safe_plain(text, in_flow) {
        out.push_str(text);
    } else if text.contains('"') && fits_single_quotes(text) {
        write_single_quoted(out, text);
    } else {
        write_double_quoted(out, text);
    }
}

/// Deliberately narrow: true only where every YAML reader sees the same string.
fn is_safe_plain(text: &str, in_flow: bool) -> bool {
    let is_safe = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/' | b'=' => true,
        b',' | b' ' => !in_flow,
        _ => false,
    };
    let starts_well = match text.as_bytes() {
        // Dates and long numbers are strings to some readers only.
        [b'0'..=b'9', ..] => {
            text.trim_start_matches(|c: char| c.is_ascii_digit())
                .bytes()
                .all(|b| b.is_ascii_alphabetic())
                && text.ends_with(|c: char| c.is_ascii_alphabetic())
                && !text.starts_with("0x")
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'/', ..] | [b'.', b'/', ..] | [b'.', b'.', b'/', ..] => true,
        _ => false,
    };
    starts_well
        && text.bytes().all(is_safe)
        && !text.ends_with(' ')
        && matches!(Scalar::from_plain(text), Scalar::String(_))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

pub(super) fn fits_single_quotes(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.chars().any(needs_escape)
}

pub(super) fn write_single_quoted(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('\'');
    for (position, part) in text.split('\'').enumerate() {
        out.push_str(if position == 0 { "" } else { "''" });
        out.push_str(part);
    }
    out.push('\'');
}

/// Uses only the escapes that YAML and JSON share.
pub(super) fn write_double_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            _ if needs_escape(c) => drop(write!(out, "\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out.push('"');
}
