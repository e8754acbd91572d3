//! The ways in which values come in.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::known::{self, Known};
use super::places::{Place, in_secret, in_unreadable, places};
use super::values::{decoded, unquoted, values_in};
use crate::yaml::{MAX_INPUT_BYTES, Node, Tree};

/// A token, a password or a private key.
pub fn learn_credential(credential: &str) {
    known::write().learn(credential);
}

/// What in it is likely to be a credential: all of it if `key` says so, or the password of a URL.
pub fn learn_setting(key: &str, value: &str) {
    known::write().learn_setting(key, value);
}

pub fn learn_tree(tree: &Tree) {
    let found = places(tree);
    if !found.is_empty() {
        known::write().learn_places(found);
    }
}

/// From a file that could not be parsed.
pub fn learn_text(text: &str) {
    known::write().learn_unreadable(text);
}

/// From a Secret of a cluster. An item of a list does not name its kind.
pub fn learn_object(secret: &Value) {
    if let Ok(tree) = Tree::of_json(secret) {
        known::write().learn_secret(tree.document(0).root());
    }
}

/// From the files that the kustomization at `file` makes or patches Secrets with.
pub fn learn_generator_files(tree: &Tree, file: &Path) {
    let read = |name: Node<'_>| {
        // `key=file` gives the value a name of its own.
        let path = file.with_file_name("").join(name.text()?.rsplit('=').next()?);
        let about = path.metadata().ok()?;
        let bytes = (about.is_file() && about.len() <= MAX_INPUT_BYTES as u64)
            .then(|| fs::read(path).ok())??;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        known::write().generator_files.insert(bytes);
        Some(text)
    };
    for place in places(tree) {
        let (Place::File(name) | Place::EnvFile(name) | Place::PatchFile(name)) = place else {
            continue;
        };
        let Some(text) = read(name) else { continue };
        let mut known = known::write();
        match place {
            Place::EnvFile(_) => {
                let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
                lines.for_each(|line| known.learn_literal(line));
            }
            Place::PatchFile(_) => known.learn_patch(text),
            _ => known.learn(&text),
        }
    }
}

impl Known {
    fn learn_secret(&mut self, secret: Node<'_>) {
        let mut found = Vec::new();
        in_secret(secret, &mut found);
        self.learn_places(found);
    }

    fn learn_places(&mut self, found: Vec<Place<'_>>) {
        let text = |node: Node<'_>| node.text().unwrap_or_default().to_owned();
        self.has_seen_a_secret |= !found.is_empty();
        for place in found {
            match place {
                Place::Value(node) => values_in(node).iter().for_each(|value| self.learn(value)),
                Place::Literal(node) => {
                    values_in(node).iter().for_each(|one| self.learn_literal(one))
                }
                Place::Manifest(node) => match Tree::parse(text(node)) {
                    Ok(tree) => self.learn_places(places(&tree)),
                    Err((_, text)) => self.learn_unreadable(&text),
                },
                Place::Patch(node) => self.learn_patch(text(node)),
                Place::File(_) | Place::EnvFile(_) | Place::PatchFile(_) => {}
            }
        }
    }

    fn learn_literal(&mut self, literal: &str) {
        let value = literal.split_once('=').map_or(literal, |(_, value)| value);
        self.learn(value.trim_matches(['"', '\'']));
    }

    /// A JSON patch, or a part of a Secret to merge in.
    fn learn_patch(&mut self, patch: String) {
        let tree = match Tree::parse(patch) {
            Ok(tree) => tree,
            Err((_, text)) => return text.lines().for_each(|line| self.learn_loosely(line)),
        };
        for root in tree.documents().map(|document| document.root()) {
            self.learn_secret(root);
            let is_of_values = |step: &Node<'_>| {
                !step.text_at(&["path"]).is_some_and(|path| path.starts_with("/metadata"))
            };
            let values = root.items().filter(is_of_values).filter_map(|step| step.get("value"));
            self.learn_places(values.map(Place::Value).collect());
        }
    }

    fn learn_unreadable(&mut self, text: &str) {
        in_unreadable(text).into_iter().for_each(|range| self.learn_loosely(&text[range]));
    }

    /// From one line of entries, in any state of repair.
    fn learn_loosely(&mut self, line: &str) {
        // A chart's template only says where the value comes from.
        if line.contains("{{") {
            return;
        }
        for entry in line.split([',', '{', '}', '[', ']']).chain([line]) {
            let value = entry.split_once([':', '=']).map_or(entry, |(_, value)| value);
            // What starts with one of these is what YAML stumbles over.
            let value = unquoted(value).trim_start_matches(['*', '&', '!', '@', '%']);
            self.learn(value);
            decoded(value).inspect(|plain| self.learn(plain));
        }
    }
}
