//! What several rules say and do about a value.

use crate::finding::Findings;
use crate::krm::ObjectIx;
use crate::schema::shown;
use crate::yaml::{Edit, Node, Path};

/// Reports and removes a value that the API server would not keep.
pub fn remove_value(out: &mut Findings, object: ObjectIx, field: Path, old: Node<'_>, why: &str) {
    let message = format!("remove {field}, which is {}: {why}", shown(old));
    out.edit(object, field.clone(), message, [Edit::remove(field)]);
}
