//! Finds the quantities of an object.

use super::quantity::{self, Invalid, Precision, Stored};
use super::{GroupKind, Object, builtin};
use crate::yaml::{Node, Path, Pattern};

/// CloudNativePG's webhook writes these back in canonical form, without rounding.
const POSTGRES_CLUSTER: GroupKind<'static> = GroupKind::new("postgresql.cnpg.io", "Cluster");
const POSTGRES_FIELDS: [(Pattern<'static>, Precision); 2] = [
    (Pattern("spec.resources.limits.*"), Precision::Nano),
    (Pattern("spec.resources.requests.*"), Precision::Nano),
];

pub struct QuantityField<'a> {
    pub field: Path,
    pub node: Node<'a>,
    pub stored: Result<Stored, Invalid>,
}

pub fn quantity_fields<'a>(
    object: &Object<'a>,
) -> impl Iterator<Item = QuantityField<'a>> + use<'a> {
    let root = object.node;
    let patterns = match object.group_kind {
        POSTGRES_CLUSTER => &POSTGRES_FIELDS,
        other => builtin::quantity_fields(other),
    };
    patterns.iter().flat_map(move |&(pattern, precision)| {
        pattern.find(root).into_iter().filter(|(_, node)| !node.is_null()).filter_map(
            move |(field, node)| {
                let stored = quantity::stored(&quantity::as_sent(node.scalar()?), precision);
                Some(QuantityField { field, node, stored })
            },
        )
    })
}
