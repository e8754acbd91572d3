//! One object's change as a unified diff of YAML, with code line by line and no Secret's data.

use serde_json::Value;

use super::unified::{self, CONTEXT};
use crate::change::Change;
use crate::line_diff::LineDiff;
use crate::live::LiveId;
use crate::printable::{escaped, printable};
use crate::yaml::{Style, to_block};

/// Empty for what is created or pruned. Each line is safe to print.
pub fn patch(change: &Change) -> Vec<String> {
    let sides = change.before.as_ref().zip(change.after.as_ref());
    sides.map(|(before, after)| between(before, after, &change.id)).unwrap_or_default()
}

/// An object that is no Secret, as lines that are safe to print.
pub fn lines(object: &Value) -> Vec<String> {
    let (mut object, mut lines) = (object.clone(), Vec::new());
    object.sort_all_objects();
    below(&object, "", &mut lines);
    lines.iter().map(|line| printable(&line.replace('\t', "    ")).into_owned()).collect()
}

pub fn between(before: &Value, after: &Value, id: &LiveId) -> Vec<String> {
    let (mut before, mut after) = (before.clone(), after.clone());
    if id.is_secret() {
        // Tools keep copies of the data in annotations.
        for place in ["/data", "/stringData", "/metadata/annotations"] {
            hide(before.pointer_mut(place), after.pointer_mut(place));
        }
    }
    let [before, after] = [before, after].map(|mut object| {
        object.sort_all_objects();
        let mut lines = Vec::new();
        below(&object, "", &mut lines);
        lines
            .iter()
            .map(|line| format!("{}\n", escaped(&line.replace('\t', "    "))))
            .collect::<String>()
    });
    let mut lines = Vec::new();
    for hunk in unified::hunks(&LineDiff::between(&before, &after), CONTEXT) {
        lines.push(hunk.header());
        for line in hunk.lines {
            lines.push(format!("{}{}", line.sign, printable(line.text.trim_end_matches('\n'))));
        }
    }
    lines
}

fn hide(before: Option<&mut Value>, after: Option<&mut Value>) {
    const HIDDEN: &str = "(hidden)";
    let old = before.as_deref().cloned().unwrap_or_default();
    let cover = |side: Option<&mut Value>, word: &dyn Fn(&str, &Value) -> &'static str| match side {
        Some(Value::Object(fields)) => {
            fields.iter_mut().for_each(|(key, value)| *value = word(key, value).into())
        }
        Some(other) => *other = HIDDEN.into(),
        None => {}
    };
    cover(before, &|_, _| HIDDEN);
    cover(after, &|key, new| {
        if old.get(key).is_none_or(|old| old == new) { HIDDEN } else { "(hidden, and changed)" }
    });
}

/// The lines of a mapping or a list. A null field is no field.
fn below(value: &Value, indent: &str, lines: &mut Vec<String>) {
    let fields = value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let fields = fields.map(|(key, value)| (format!("{}:", inline(&key.as_str().into())), value));
    let items = value.as_array().into_iter().flatten().map(|item| ("-".to_owned(), item));
    let deeper = format!("{indent}  ");
    for (lead, value) in fields.chain(items) {
        let start = lines.len();
        below(value, &deeper, lines);
        match value.as_str().filter(|text| text.contains('\n')) {
            Some(text) => {
                lines.push(format!(
                    "{indent}{lead} {}",
                    if text.ends_with('\n') { "|" } else { "|-" }
                ));
                lines.extend(text.split_terminator('\n').map(|line| format!("{deeper}{line}")));
            }
            None if lines.len() == start => lines.push(format!("{indent}{lead} {}", inline(value))),
            None if lead == "-" => lines[start].replace_range(indent.len()..=indent.len(), "-"),
            None => lines.insert(start, format!("{indent}{lead}")),
        }
    }
}

fn inline(value: &Value) -> String {
    if value.is_object() {
        "{}".to_owned()
    } else {
        to_block(value, Style::default()).trim_end().to_owned()
    }
}
