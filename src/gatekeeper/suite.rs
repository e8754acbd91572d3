//! The files that a gator suite names.

use super::Class;
use crate::krm::{GroupKind, Object, RelPath};
use crate::yaml::{Node, Path, Pattern};

const SUITE: GroupKind<'static> = GroupKind::new("test.gatekeeper.sh", "Suite");

pub struct Reference {
    pub field: Path,
    pub file: RelPath,
    /// The policy that the suite tests; `None` for a fixture.
    pub policy: Option<Class>,
}

/// None for an object that is no suite.
pub fn references(suite: &Object<'_>) -> Vec<Reference> {
    let mut references = Vec::new();
    let Some(folder) = (suite.group_kind == SUITE).then(|| suite.folder()).flatten() else {
        return references;
    };
    for (index, test) in suite.node.items_at(&["tests"]).enumerate() {
        // A constraint that the test expects to be refused was never meant for a cluster.
        let is_invalid = test.get("invalid").and_then(Node::as_bool) == Some(true);
        let fields = [
            ("template", Some(Class::Template)),
            ("constraint", Some(Class::Constraint).filter(|_| !is_invalid)),
            ("expansion", Some(Class::Expansion)),
            ("cases.[].object", None),
            ("cases.[].inventory.[]", None),
        ];
        for (pattern, policy) in fields {
            for (field, node) in Pattern(pattern).find(test) {
                let field = Path::of(&["tests"]).index(index).join(&field);
                let file = node.as_str().and_then(|path| folder.resolve(path));
                references.extend(file.map(|file| Reference { field, file, policy }));
            }
        }
    }
    references
}
