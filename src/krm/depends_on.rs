//! The grammar of the depends-on annotation, as kpt and Config Sync read it.

use super::{GroupKind, ObjectId};

/// The entries of an annotation. A blank annotation has none.
pub fn entries(annotation: &str) -> impl Iterator<Item = &str> {
    let is_blank = annotation.trim().is_empty();
    annotation.split(',').map(str::trim).filter(move |_| !is_blank)
}

/// Reads `group/Kind/name` or `group/namespaces/namespace/Kind/name`.
pub fn parse(entry: &str) -> Option<ObjectId<'_>> {
    let mut fields = entry.split('/');
    let fields: [_; 6] = std::array::from_fn(|_| fields.next());
    let (group, namespace, kind, name) = match fields {
        [Some(group), Some(kind), Some(name), None, ..] => (group, None, kind, name),
        [Some(group), Some("namespaces"), Some(namespace), Some(kind), Some(name), None] => {
            (group, Some(namespace), kind, name)
        }
        _ => return None,
    };
    let is_whole = !kind.is_empty() && !name.is_empty() && namespace != Some("");
    is_whole.then_some(ObjectId { group_kind: GroupKind { group, kind }, namespace, name })
}

/// The entry for `id`, unless its name holds a character that the grammar cannot carry.
pub fn format(id: ObjectId<'_>) -> Option<String> {
    let ObjectId { group_kind: GroupKind { group, kind }, name, .. } = id;
    let entry = match id.namespace {
        Some(namespace) => format!("{group}/namespaces/{namespace}/{kind}/{name}"),
        None => format!("{group}/{kind}/{name}"),
    };
    let reads_back = entries(&entry).map(parse).eq([Some(id)]);
    reads_back.then_some(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_read_back_as_written() {
        for entry in ["/Namespace/team", "apps/namespaces/team/Deployment/web"] {
            assert_eq!(parse(entry).and_then(format).as_deref(), Some(entry));
        }
    }

    #[test]
    fn malformed_entries_are_refused() {
        for entry in ["", "Namespace/team", "/Namespace/", "apps/ns/team/Deployment/web", "a/b/c/d"]
        {
            assert_eq!(parse(entry), None, "{entry}");
        }
        let id = ObjectId { group_kind: GroupKind::NAMESPACE, namespace: None, name: "a,b" };
        assert_eq!(format(id), None);
    }
}
