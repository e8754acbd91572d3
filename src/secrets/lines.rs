//! Lines of a file, as an excerpt or a patch may show them. Here a value is known by its place, so
//! even the shortest is withheld.

use std::borrow::Cow;
use std::ops::Range;

use super::known::{self, LONGEST_WORD, WITHHELD, withheld};
use super::places::{Place, in_unreadable, places};
use crate::yaml::Tree;

pub fn is_generator_file(content: &[u8]) -> bool {
    !content.is_empty() && known::read().generator_files.contains(content)
}

/// Each line of `text` without its line end. One that has lost something is owned.
pub fn shown_lines(text: &str) -> Vec<Cow<'_, str>> {
    let mut values = match Tree::parse(text.to_owned()) {
        Ok(tree) => places(&tree).iter().filter_map(range).collect(),
        Err(_) => in_unreadable(text),
    };
    values.sort_by_key(|value| value.start);
    let (mut values, mut start) = (values.into_iter().peekable(), 0);
    let lines = text.split_inclusive('\n').map(|whole| {
        let line = whole.trim_end_matches(['\r', '\n']);
        let content = start + line.len() - line.trim_start().len()..start + line.len();
        while values.next_if(|value| value.end <= content.start).is_some() {}
        let hidden = values.peek().map(|value| value.start.max(content.start));
        let kept = hidden.filter(|&from| from < content.end).map(|from| from - start);
        start += whole.len();
        // A comment after a value is often that value, decoded.
        kept.map_or_else(|| withheld(line), |kept| format!("{}{WITHHELD}", &line[..kept]).into())
    });
    lines.collect()
}

fn range(place: &Place<'_>) -> Option<Range<usize>> {
    match place {
        Place::Value(node) | Place::Literal(node) | Place::Manifest(node) | Place::Patch(node) => {
            (!node.is_empty()).then(|| node.range())
        }
        Place::File(_) | Place::EnvFile(_) | Place::PatchFile(_) => None,
    }
}

/// Whether an excerpt of the line around `at` could show a value, or a part of one.
pub fn may_show_a_value(text: &str, at: usize) -> bool {
    let known = known::read();
    if known.is_empty() {
        return false;
    }
    let reach = 2 * LONGEST_WORD;
    let before = &text[text.floor_char_boundary(at.saturating_sub(reach))..at];
    let after = &text[at..text.floor_char_boundary(at + reach)];
    let start = at - before.rsplit('\n').next().map_or(0, str::len);
    let line = &text[start..at + after.split('\n').next().map_or(0, str::len)];
    let opens_values =
        |key: &str| line.match_indices(key).any(|(at, _)| !line[..at].ends_with("meta"));
    !known.find(line).is_empty()
        || (line.contains("Secret") && opens_values("data"))
        || ["stringData", "literals"].into_iter().any(opens_values)
}
