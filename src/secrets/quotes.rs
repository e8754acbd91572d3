//! The words of others about a Secret. A policy can cut a value up or encode it anew, and a short
//! value looks like any word, so what was said about a Secret is held to a stricter rule.

use std::fmt;
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::known::{self, Known, WITHHELD, is_whole_word, replaced};
use super::places::{Place, in_secret, is_secret};
use super::values::{is_ordinary, is_sensitive, spellings, values_in};
use crate::yaml::Node;

/// A policy's message. It is compared as it was written, and shown only if it is safe.
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    text: String,
    may_quote: bool,
}

impl Message {
    pub const WITHHELD: &str = "(withheld, since it may quote a Secret)";

    pub fn new(text: String, may_quote: bool) -> Self {
        Self { text, may_quote }
    }

    fn shown(&self) -> &str {
        if self.may_quote { Self::WITHHELD } else { &self.text }
    }

    /// For matching, and never for output.
    pub fn unwithheld(&self) -> &str {
        &self.text
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.shown())
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.shown())
    }
}

/// `text`, which is about `node`, without any value of it however short. `node` is a Secret or one
/// of its values.
pub fn without_values(text: &str, node: Node<'_>) -> String {
    let mut found = Vec::new();
    if is_secret(node) {
        in_secret(node, &mut found);
    } else {
        found.push(Place::Value(node));
    }
    let values = found.into_iter().flat_map(|place| match place {
        Place::Value(node) => values_in(node),
        _ => Vec::new(),
    });
    let ranges = values.flat_map(|value| occurrences(text, &value)).chain(mistyped_value(text));
    replaced(text, ranges.collect()).into_owned()
}

/// A denial or a warning with only the names of who objects.
pub fn without_policy_words(text: &str) -> String {
    let start = start_of_denial(text).or_else(|| start_of_warning(text)).unwrap_or(0);
    let words = policy_words(text, start);
    replaced(text, words).replace(WITHHELD, Message::WITHHELD)
}

/// Takes note of what kpt or Helm said while it deployed, in case that is printed.
pub fn hear_deploy_tool(text: &str) {
    let mut known = known::write();
    // kpt names the object that failed. Helm may not, and neither does for a warning.
    let may_be_of_a_secret = known.has_seen_a_secret && !text.contains(" apply failed: ");
    if !(may_be_of_a_secret || text.contains("secret") || text.contains("Secret")) {
        return;
    }
    let denials = start_of_denial(text).map(|start| policy_words(text, start));
    let quotes = denials.into_iter().flatten().chain(mistyped_value(text));
    quotes.for_each(|range| known.add_in_context(text, range));
    for line in text.lines() {
        let warnings = start_of_warning(line).map(|start| policy_words(line, start));
        warnings.into_iter().flatten().for_each(|range| known.add_in_context(line, range));
    }
    known.hear_ordinary_values(text);
}

/// The same for the complaint of a tool that read the files.
pub fn hear_build_tool(complaint: &str) {
    known::write().hear_ordinary_values(complaint);
}

/// A chart that does not build cannot tell which of its `values` it would have put in a Secret.
pub fn hear_helm_values(complaint: &str, values: Node<'_>) {
    known::write().hear_setting(complaint, values, false);
}

fn occurrences(text: &str, value: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for spelling in spellings(value.trim()).iter().filter(|spelling| !spelling.is_empty()) {
        let all = text.match_indices(spelling).map(|(at, _)| at..at + spelling.len());
        found.extend(all.filter(|range| is_whole_word(text, range)));
    }
    found
}

/// Where the words of a webhook or an admission policy start.
fn start_of_denial(text: &str) -> Option<usize> {
    let leads = ["denied the request: ", "denied request: "];
    leads.iter().filter_map(|lead| Some(text.find(lead)? + lead.len())).min()
}

/// The same in a warning, of an admission policy or of Gatekeeper.
fn start_of_warning(text: &str) -> Option<usize> {
    match text.find("Validation failed for ValidatingAdmissionPolicy") {
        Some(at) => Some(at + text[at..].find("': ")? + "': ".len()),
        None => Some(text.find("arning: [")? + "arning: ".len()),
    }
}

/// Each line from `start` on, but for the `[constraint]` that Gatekeeper puts first.
fn policy_words(text: &str, mut start: usize) -> Vec<Range<usize>> {
    let is_name = |name: &str| {
        name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
    };
    let lines = text[start..].split_inclusive('\n').map(|line| {
        let named = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        let words = named.filter(|(name, _)| is_name(name)).map_or(line, |(_, words)| words);
        let from = start + line.len() - words.len();
        start += line.len();
        from..from + words.trim_end().len()
    });
    lines.filter(|words| !words.is_empty()).collect()
}

/// The API server prints a value of the wrong type in Go's own notation.
fn mistyped_value(text: &str) -> Option<Range<usize>> {
    let start = text.find(", got &")? + ", got ".len();
    Some(start..start + text[start..].lines().next()?.len())
}

impl Known {
    /// Withholds `range` wherever it follows the words that it follows in `text`.
    fn add_in_context(&mut self, text: &str, range: Range<usize>) {
        const CONTEXT: usize = 12;
        let before =
            &text[text.floor_char_boundary(range.start.saturating_sub(CONTEXT))..range.start];
        let context = before.rsplit('\n').next().map_or(0, str::len);
        self.add(&text[range.start - context..range.end], context);
    }

    fn hear_value(&mut self, text: &str, value: &str) {
        // Anything shorter is more likely the number of a line.
        if value.len() > 2 && !self.is_in_a_name(&format!("\0{value}\0")) {
            let is_in_path = |range: &Range<usize>| {
                text[range.end..].starts_with('/') || text[..range.start].ends_with(['/', '.'])
            };
            let quotes = occurrences(text, value).into_iter().filter(|range| !is_in_path(range));
            quotes.for_each(|range| self.add_in_context(text, range));
        }
    }

    fn hear_ordinary_values(&mut self, text: &str) {
        let heard: Vec<_> =
            self.ordinary.iter().filter(|value| text.contains(*value)).cloned().collect();
        heard.iter().for_each(|value| self.hear_value(text, value));
    }

    fn hear_setting(&mut self, text: &str, node: Node<'_>, is_credential: bool) {
        node.items().for_each(|item| self.hear_setting(text, item, is_credential));
        for (key, value) in node.entries() {
            self.hear_setting(text, value, is_credential || is_sensitive(&key.key_name()));
        }
        if node.text().is_some() && node.as_bool().is_none() {
            let go_float = node.to_json().as_f64().map(|number| format!("{number:e}"));
            let go_float = go_float.and_then(|text| Some(text.split_once('e')?.0.to_owned()));
            for value in values_in(node).into_iter().chain(go_float) {
                if is_credential || !is_ordinary(&value) {
                    self.hear_value(text, &value);
                }
                if is_credential && !is_ordinary(&value) {
                    self.learn(&value);
                }
            }
        }
    }
}
