//! Finds where someone has changed live policy behind the package's back.

use serde_json::Value;

use crate::change::Problem;
use crate::cluster::fields::{self, ForeignField, Manager};
use crate::cluster::{FieldConflict, TAKE_OVER};
use crate::deploy::item::Item;
use crate::live::same;

/// The fields of live policy that someone else has set, and that the package does not repeat.
/// Server-side apply would leave those that it omits in place, and the policy weaker than it says.
pub fn overrides(
    manager: Manager,
    item: &Item,
    live: &Value,
    definer: Option<&Item>,
    with_conflicts: bool,
) -> Vec<Problem> {
    if !item.class.is_gatekeepers() {
        return Vec::new();
    }
    let problems = fields::foreign(manager, live).into_iter().filter_map(|field| {
            let (path, owner) = (field.path(), field.owner);
            match (field.value_in(&item.desired), field.value_in(live)) {
                (Value::Null, value) if field.keys[0] == "spec" && !is_default(&field, value, definer) => {
                    let text = format!(
                        "{owner:?} has set {path} to {value}, which the package omits, so it is not enforced as the package says"
                    );
                    Some(Problem::new(&item.id, text, TAKE_OVER))
                }
                (Value::Null | Value::Object(_), _) => None,
                // The server would tell, but cannot while it holds the old schema.
                (wanted, value) => (with_conflicts && !same(wanted, value)).then(|| {
                    FieldConflict { field: path, owner: owner.to_owned() }.problem(&item.id)
                }),
            }
        });
    problems.collect()
}

/// Whether the field has the value that it would have if no one had set it.
pub fn is_default(field: &ForeignField<'_>, value: &Value, template: Option<&Item>) -> bool {
    let in_schema = |template: &Value, keys: &[&str]| {
        let schema = &template["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"];
        same(&keys.iter().fold(schema, |at, key| &at["properties"][*key])["default"], value)
    };
    match &field.keys[1..] {
        _ if value.is_null() || value.as_array().is_some_and(Vec::is_empty) => true,
        _ if value.as_object().is_some_and(serde_json::Map::is_empty) => true,
        ["enforcementAction"] => value == "deny",
        ["match", "source"] => value == "All",
        ["match", "scope"] => value == "*",
        ["parameters", "operation"] if template.is_none() => value == "merge",
        ["crd", "spec", "validation", "legacySchema"] => true,
        ["parameters", keys @ ..] => template.is_some_and(|template| {
            template
                .live
                .iter()
                .chain([&template.desired])
                .any(|template| in_schema(template, keys))
        }),
        _ => false,
    }
}
