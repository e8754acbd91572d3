//! Where a file holds the values of Secrets.

use std::ops::Range;

use crate::yaml::{Node, Tree};

/// kustomize takes a key in any case, and a misspelt Secret is no less of one.
pub fn field<'t>(map: Node<'t>, name: &str) -> Option<Node<'t>> {
    let is_it = |key: Node<'_>| key.text().is_some_and(|key| key.eq_ignore_ascii_case(name));
    let in_any_case = || map.entries().into_iter().find(|(key, _)| is_it(*key));
    map.get(name).or_else(|| in_any_case().map(|(_, value)| value))
}

fn kind(object: Node<'_>) -> &str {
    field(object, "kind").and_then(Node::text).unwrap_or_default()
}

pub fn is_secret(object: Node<'_>) -> bool {
    kind(object).eq_ignore_ascii_case("Secret")
}

pub enum Place<'t> {
    Value(Node<'t>),
    /// `KEY=value`, in a generator.
    Literal(Node<'t>),
    /// Text that is a manifest in turn, as an inline patch or a last-applied annotation is.
    Manifest(Node<'t>),
    /// Text that is a patch of a Secret, and need not say so.
    Patch(Node<'t>),
    /// The name of a file that a generator reads as one value.
    File(Node<'t>),
    /// The name of a file of `KEY=value` lines.
    EnvFile(Node<'t>),
    PatchFile(Node<'t>),
}

pub fn places(tree: &Tree) -> Vec<Place<'_>> {
    let mut found = Vec::new();
    tree.documents().for_each(|document| in_object(document.root(), &mut found));
    found
}

fn in_object<'t>(object: Node<'t>, found: &mut Vec<Place<'t>>) {
    let items = || object.items_at(&["items"]);
    match kind(object) {
        kind if kind.eq_ignore_ascii_case("Secret") => in_secret(object, found),
        "SecretList" => items().for_each(|item| in_secret(item, found)),
        "SecretGenerator" => in_generator(object, found),
        "PatchTransformer" | "PatchJson6902Transformer" => in_patch(object, found),
        "AdmissionReview" => {
            let sides = ["object", "oldObject"].map(|side| object.dig(&["request", side]));
            sides.into_iter().flatten().for_each(|side| in_object(side, found));
        }
        "" | "Kustomization" | "Component" => {
            let list = |name| field(object, name).into_iter().flat_map(Node::items);
            list("secretGenerator").for_each(|generator| in_generator(generator, found));
            let inline = ["patches", "patchesJson6902", "patchesStrategicMerge", "generators"];
            inline.into_iter().flat_map(list).for_each(|patch| in_patch(patch, found));
            object.items().for_each(|item| in_object(item, found));
        }
        _ => items().for_each(|item| in_object(item, found)),
    }
}

pub fn in_secret<'t>(secret: Node<'t>, found: &mut Vec<Place<'t>>) {
    for (key, value) in secret.entries() {
        let key = key.text().unwrap_or_default().to_lowercase();
        match &*key {
            "metadata" => {
                let notes = value.get("annotations").into_iter().flat_map(Node::entries);
                let copies = notes.filter(|(_, note)| mentions_a_secret(*note));
                found.extend(copies.map(|(_, note)| Place::Manifest(note)));
            }
            // A `spec` is that of another group's kind.
            "apiversion" | "kind" | "type" | "immutable" | "spec" | "status" | "sops"
            | "$patch" => {}
            _ if value.is_map() => {
                found.extend(value.entries().into_iter().map(|(_, value)| Place::Value(value)));
            }
            _ => found.push(Place::Value(value)),
        }
    }
}

fn mentions_a_secret(node: Node<'_>) -> bool {
    node.text().is_some_and(|text| text.contains("Secret") && text.contains("kind"))
}

fn in_generator<'t>(generator: Node<'t>, found: &mut Vec<Place<'t>>) {
    // What should be a list may be one value, or a mapping.
    let list = |name| {
        let lists = field(generator, name).into_iter();
        lists.flat_map(|list| list.items().chain((!list.is_seq()).then_some(list)))
    };
    found.extend(list("literals").map(Place::Literal));
    found.extend(list("files").map(Place::File));
    found.extend(list("envs").chain(list("env")).map(Place::EnvFile));
}

fn in_patch<'t>(patch: Node<'t>, found: &mut Vec<Place<'t>>) {
    let text = field(patch, "patch").unwrap_or(patch);
    if field(patch, "target").is_some_and(is_secret) {
        found.extend(field(patch, "patch").map(Place::Patch));
        found.extend(field(patch, "path").map(Place::PatchFile));
    } else if mentions_a_secret(text) {
        found.push(Place::Manifest(text));
    }
}

/// The same for text that is no YAML, by its indentation: whatever stands after or below a key that
/// holds values, in a document that speaks of a Secret.
pub fn in_unreadable(text: &str) -> Vec<Range<usize>> {
    const KEYS: [&str; 4] = ["data:", "data\":", "literals:", "literals\":"];
    let (mut found, mut start) = (Vec::new(), 0);
    for document in text.split_inclusive("\n---") {
        let is_secret = document.contains("secretGenerator")
            || document.match_indices("Secret").any(|(at, _)| {
                document[..at].trim_end_matches([' ', '\t', '"', '\'', ':']).ends_with("ind")
            });
        let mut key_indent = None;
        for line in document.split_inclusive('\n') {
            let (lower, content) = (line.to_ascii_lowercase(), line.trim());
            let indent = line.len() - line.trim_start().len();
            let is_below = key_indent.is_some_and(|of_key| {
                indent > of_key || content.starts_with("- ") || !content.contains(':')
            });
            let key_ends = KEYS.iter().flat_map(|key| {
                let keys =
                    lower.match_indices(key).filter(|(at, _)| !lower[..*at].ends_with("meta"));
                keys.map(|(at, key)| at + key.len())
            });
            let from = if is_below { Some(indent) } else { key_ends.min() };
            if !is_below {
                key_indent = from.map(|_| indent);
            }
            let rest = from.map(|from| start + from..start + line.trim_end().len());
            found.extend(rest.filter(|rest| is_secret && !rest.is_empty() && content != "---"));
            start += line.len();
        }
    }
    found
}
