//! The files that a gator suite names.

use super::Class;
use crate::krm::{GroupKind, Object, RelPath};
use crate::yaml::{Node, Path, Pattern};

pub const SUITE: GroupKind<'static> = GroupKind::new("test.gatekeeper.sh", "Suite");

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
        for (field, name, policy) in named_files(test) {
            let field = Path::of(&["tests"]).index(index).join(&field);
            let policy = policy.filter(|class| !(is_invalid && *class == Class::Constraint));
            references.extend(folder.resolve(name).map(|file| Reference { field, file, policy }));
        }
    }
    references
}

/// Each field of a test that names a file, that name, and the class of policy that is in it.
pub fn named_files(test: Node<'_>) -> impl Iterator<Item = (Path, &str, Option<Class>)> {
    let fields = [
        ("template", Some(Class::Template)),
        ("constraint", Some(Class::Constraint)),
        ("expansion", Some(Class::Expansion)),
        ("cases.[].object", None),
        ("cases.[].inventory.[]", None),
    ];
    fields.into_iter().flat_map(move |(pattern, policy)| {
        let found = Pattern(pattern).find(test).into_iter();
        found.filter_map(move |(field, node)| Some((field, node.as_str()?, policy)))
    })
}
