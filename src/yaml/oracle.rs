//! Checks the splice editor against the same edits made to plain values. For tests and fuzzing.

use serde_json::{Value, json};

use super::extract::comments_in;
use super::{Document, Edit, Node, Patch, Path, Tree};

/// Makes the edits that `choices` encode in the first document of `text`, and panics unless the
/// result parses, means what it should and still has every comment. Returns whether it edited.
#[allow(clippy::panic, reason = "a panic is how a fault is reported")]
pub fn check_edits(text: &str, choices: &[u8]) -> bool {
    let Ok(tree) = Tree::parse(text.to_owned()) else { return false };
    let Some(document) = tree.documents().next() else { return false };
    if document.odd_key().is_some() || !is_plain_data(document.root()) {
        return false;
    }
    let mut targets = Vec::new();
    collect_targets(document.root(), &Path::default(), &mut targets);
    let mut patch = Patch::default();
    for choice in choices.chunks_exact(3) {
        let mut extended = patch.clone();
        extended.add(&Path::default(), choose(&targets, choice));
        if extended.conflict.is_none() {
            patch = extended;
        }
    }
    let mut edited = String::new();
    let Ok(Some(expected)) = patch.apply(Some(document.root().to_json())) else { return false };
    if patch.is_empty() || document.write(&patch, &mut edited).is_err() {
        return false;
    }
    let context = format!("\n--- before\n{text:?}\n--- patch\n{patch:?}\n--- after\n{edited:?}");
    let reread = Tree::parse(edited).unwrap_or_else(|(error, _)| panic!("{error}{context}"));
    assert_eq!(reread.documents().len(), 1, "{context}");
    assert_eq!(reread.document(0).root().to_json(), expected, "{context}");
    let kept = comments(reread.document(0)).join("\n");
    for comment in comments(document) {
        assert!(kept.contains(comment), "lost {comment:?}{context}");
    }
    true
}

fn comments(document: Document<'_>) -> Vec<&str> {
    comments_in(document.tree, document.root().subtree(), document.range())
}

/// Whether every key has one name as text and as JSON, and `<<` brings in only mappings.
fn is_plain_data(root: Node<'_>) -> bool {
    root.subtree().map(|id| root.at(id)).all(|node| {
        let merges_maps = node.merged_maps().iter().all(|map| map.is_map() && !map.is_empty());
        merges_maps
            && node.own_entries().all(|(key, value)| match key.as_str() {
                Some("<<") => key.is_merge_key() && !value.is_empty(),
                Some(name) => name.len() < 100,
                None => false,
            })
    })
}

fn collect_targets<'t>(node: Node<'t>, path: &Path, targets: &mut Vec<(Path, Node<'t>)>) {
    if targets.len() > 255 {
        return;
    }
    targets.push((path.clone(), node));
    for (key, value) in node.entries() {
        collect_targets(value, &path.key(key.key_name().into_owned()), targets);
    }
    for (index, item) in node.items().enumerate() {
        collect_targets(item, &path.index(index), targets);
    }
}

fn choose(targets: &[(Path, Node<'_>)], choice: &[u8]) -> Edit {
    let values: [Value; 8] = [
        json!("plain"),
        json!("no"),
        json!("a: 'b' # \"c\",\n\u{85}é"),
        json!(7),
        json!({}),
        json!(["x", {"k": ["1", null]}]),
        json!({"on": {"deep": "*"}, "list": [[true], "a,b"]}),
        json!(""),
    ];
    let (path, node) = targets[usize::from(choice[0]) % targets.len()].clone();
    let value = values[usize::from(choice[2]) % values.len()].clone();
    match choice[1] % 5 {
        0 if !path.is_empty() => Edit::remove(path),
        1 if path.segments().len() > 1 => Edit::remove_with_empty_parent(path),
        2 if !path.is_empty() => Edit::set(path, value),
        _ if node.is_seq() => Edit::append(path, value),
        _ if node.is_map() || node.is_null() => Edit::set(path.key("new").key("key"), value),
        _ => Edit::set(path, value),
    }
}
