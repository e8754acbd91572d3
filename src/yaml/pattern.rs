//! An address that stands for many nodes.

use super::{Node, Path};

/// Dotted keys, where `[]` is every item of a list and `*` every value of a mapping, as in
/// `spec.containers.[].resources.limits.*`.
#[derive(Clone, Copy)]
pub struct Pattern<'p>(pub &'p str);

impl Pattern<'_> {
    pub fn find<'t>(self, root: Node<'t>) -> Vec<(Path, Node<'t>)> {
        let mut found = vec![(Path::default(), root)];
        for part in self.0.split('.') {
            for (path, node) in std::mem::take(&mut found) {
                match part {
                    "[]" => found
                        .extend(node.items().enumerate().map(|(i, item)| (path.index(i), item))),
                    "*" => found.extend(node.entries().into_iter().filter_map(|(key, value)| {
                        Some((path.key(key.text()?.to_owned()), value))
                    })),
                    key => {
                        found.extend(node.get(key).map(|value| (path.key(key.to_owned()), value)))
                    }
                }
            }
            if found.is_empty() {
                break;
            }
        }
        found
    }
}
