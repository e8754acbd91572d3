//! What several rules say and do about a value.

use crate::finding::Findings;
use crate::krm::ObjectIx;
use crate::yaml::{Edit, Node, Path};

/// A value as a message shows it: JSON, cut short.
pub fn shown(value: Node<'_>) -> String {
    const LONGEST: usize = 80;
    let text = value.to_json().to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Reports and removes a value that the API server would not keep.
pub fn remove_value(out: &mut Findings, object: ObjectIx, field: Path, old: Node<'_>, why: &str) {
    let message = format!("remove {field}, which is {}: {why}", shown(old));
    out.edit(object, field.clone(), message, [Edit::remove(field)]);
}
