//! The four mutators, and which of them cannot work side by side.

use std::fmt;

use foldhash::HashMap;
use strum::EnumString;

use super::gvk::Gvk;
use super::location::{Location, Segment};
use crate::schema::placeholder::settled;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
pub enum MutatorKind {
    Assign,
    AssignImage,
    AssignMetadata,
    ModifySet,
}

/// The operations for which an entry of `applyTo` has its mutator run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operations {
    create: bool,
    update: bool,
}

impl Operations {
    pub const BOTH: Self = Self { create: true, update: true };

    pub fn of(entry: Node<'_>) -> Self {
        let listed = entry.texts_at(&["operations"]);
        let has = |name| listed.is_empty() || listed.contains(&"*") || listed.contains(&name);
        Self { create: has("CREATE"), update: has("UPDATE") }
    }

    /// What is generated has no operation, and meets only the mutators that are for both.
    pub fn include(self, operation: Option<&str>) -> bool {
        operation.map_or(self == Self::BOTH, |wanted| self.names().any(|name| name == wanted))
    }

    fn names(self) -> impl Iterator<Item = &'static str> {
        self.create.then_some("CREATE").into_iter().chain(self.update.then_some("UPDATE"))
    }
}

/// Each kind that a mutator applies to, and for which operations.
pub fn applications<'a>(mutator: Node<'a>) -> impl Iterator<Item = (Gvk<'a>, Operations)> {
    mutator.items_at(&["spec", "applyTo"]).flat_map(|entry| {
        let operations = Operations::of(entry);
        Gvk::product(entry).into_iter().map(move |gvk| (gvk, operations))
    })
}

/// Two mutators that disagree about the shape of a field. Gatekeeper then stops both.
#[derive(Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Their places in the list that was given.
    pub earlier: usize,
    pub later: usize,
    /// As in `in v1 Pod, the one takes spec.x for an object, and the other for a list keyed by name`.
    /// The one is the later.
    pub reason: String,
}

/// What a mutator takes a field to be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Object,
    KeyedList(String),
    Set,
    String,
    /// External data, which is a value of any type with no fields below it.
    Leaf,
}

impl Shape {
    fn agrees_with(&self, other: &Self) -> bool {
        let is_leaf = |shape: &Self| matches!(shape, Self::Leaf | Self::Set | Self::String);
        self == other
            || ((*self == Self::Leaf || *other == Self::Leaf) && is_leaf(self) && is_leaf(other))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object => out.write_str("an object"),
            Self::KeyedList(key) => write!(out, "a list keyed by {key}"),
            Self::Set => out.write_str("a set"),
            Self::String => out.write_str("a string"),
            Self::Leaf => out.write_str("a value from external data"),
        }
    }
}

/// A shape for one field, the first mutator to give it, and the number of what lies below it.
struct Claim {
    shape: Shape,
    mutator: usize,
    subtree: usize,
}

/// Each mutator that conflicts with one before it, with the first such one. `mutators` are whole
/// objects; JSON from a cluster parses as YAML. Any that is not a valid mutator is passed over.
/// A Gatekeeper that `knows_operations` holds only those of one operation against each other.
pub fn conflicts<'a>(
    mutators: impl IntoIterator<Item = Node<'a>>,
    knows_operations: bool,
) -> Vec<Conflict> {
    // A tree of fields under each kind and operation: the number of a subtree and a name lead to a field.
    let mut claims: HashMap<(Gvk<'a>, &str, usize, String), Vec<Claim>> = HashMap::default();
    let (mut found, mut subtrees) = (Vec::new(), 0);
    for (later, mutator) in mutators.into_iter().enumerate() {
        let Some((location, last)) = claim_of(mutator) else { continue };
        let mut conflict = None;
        let trees = applications(mutator).flat_map(|(gvk, operations)| {
            let counted = if knows_operations { operations } else { Operations::BOTH };
            counted.names().map(move |operation| (gvk, operation))
        });
        for (gvk, operation) in trees {
            let mut parent = 0;
            for (at, name) in (0..location.0.len()).filter_map(|at| Some((at, location.field(at)?)))
            {
                let shape = match (location.0.get(at + 1), &last) {
                    (Some(Segment::Field(_)), _) => Shape::Object,
                    (Some(Segment::Items { key, .. }), _) => Shape::KeyedList(key.clone()),
                    (None, Some(last)) => last.clone(),
                    (None, None) => break,
                };
                let claimed = claims.entry((gvk, operation, parent, name.to_owned())).or_default();
                if let Some(Claim { shape: other, mutator: earlier, .. }) =
                    claimed.iter().find(|claim| !claim.shape.agrees_with(&shape))
                {
                    let field = Location(location.0[..=at].to_vec());
                    let reason = format!(
                        "in {gvk}, the one takes {field} for {shape}, and the other for {other}"
                    );
                    conflict.get_or_insert(Conflict { earlier: *earlier, later, reason });
                }
                parent = match claimed.iter().find(|claim| claim.shape == shape) {
                    Some(claim) => claim.subtree,
                    None => {
                        subtrees += 1;
                        claimed.push(Claim { shape, mutator: later, subtree: subtrees });
                        subtrees
                    }
                };
            }
        }
        found.extend(conflict);
    }
    found
}

/// Its location, and what it takes the last field to be. A plain Assign does not care.
fn claim_of(mutator: Node<'_>) -> Option<(Location, Option<Shape>)> {
    let external = mutator.dig(&["spec", "parameters", "assign", "externalData"]);
    let last = match mutator.text_at(&["kind"])?.parse().ok()? {
        MutatorKind::Assign => external.filter(|data| data.is_map()).map(|_| Shape::Leaf),
        MutatorKind::AssignImage => Some(Shape::String),
        MutatorKind::ModifySet => Some(Shape::Set),
        MutatorKind::AssignMetadata => return None,
    };
    Some((settled(mutator.dig(&["spec", "location"])?)?.parse().ok()?, last))
}

#[cfg(test)]
mod tests {
    use super::conflicts;
    use crate::yaml::Tree;

    fn pairs(mutators: &[(&str, &str, &str)]) -> Vec<(usize, usize)> {
        let documents = mutators.iter().map(|(kind, target, location)| {
            let apply_to = format!("[{{groups: [''], versions: [v1], kinds: [{target}]}}]");
            format!(
                "---\n{{kind: {kind}, spec: {{applyTo: {apply_to}, location: '{location}'}}}}\n"
            )
        });
        let tree = Tree::parse(documents.collect()).unwrap();
        let found = conflicts(tree.documents().map(|document| document.root()), true);
        found.iter().map(|conflict| (conflict.earlier, conflict.later)).collect()
    }

    #[test]
    fn mutators_conflict_when_they_disagree_about_a_shape() {
        let list = ("Assign", "Pod", "spec.containers[name: a].image");
        for other in [
            ("Assign", "Pod", "spec.containers.image"),
            ("Assign", "Pod", "spec.containers[image: *].name"),
            ("ModifySet", "Pod", "spec.containers"),
        ] {
            assert_eq!(pairs(&[list, other]), [(0, 1)], "{other:?}");
        }
        let image = ("AssignImage", "Pod", "spec.containers[name: *].image");
        let deeper = ("Assign", "Pod", "spec.containers[name: b].image.tag");
        assert_eq!(pairs(&[list, image, deeper]), [(1, 2)]);
        let others =
            [("Assign", "Pod", "spec.containers"), ("Assign", "Service", "spec.containers.x")];
        assert_eq!(pairs(&[list, image, others[0], others[1]]), []);
    }
}
