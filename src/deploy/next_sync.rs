//! What a controller's next sync does to the fields that others have set. It never stops at one: it
//! overwrites those that the source gives, and leaves or removes the rest.

use serde_json::Value;

use super::item::{Item, Items};
use super::preflight::is_default;
use crate::applier::Controller;
use crate::cluster::fields::{self, ForeignField, Manager};
use crate::live::{self, LiveId, same};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Overwritten,
    Removed,
    Stays,
}

/// The fields that others have set, where the source says something else or nothing.
fn fates<'i>(
    controller: &'static dyn Controller,
    item: &'i Item,
    items: &Items,
) -> Vec<(ForeignField<'i>, Fate)> {
    let Some(live) = item.live.as_ref().filter(|_| !item.is_created_only) else {
        return Vec::new();
    };
    let template = item.definer.map(|ix| &items[&ix]);
    let fate =
        |field: &ForeignField<'_>| match (field.value_in(&item.desired), field.value_in(live)) {
            (Value::Object(_), _) | (_, Value::Null) => None,
            (Value::Null, value)
                if is_policy_spec(item, field) && is_default(field, value, template) =>
            {
                None
            }
            (Value::Null, _) if controller.undoes(field.owner, live) => Some(Fate::Removed),
            (Value::Null, _) => Some(Fate::Stays),
            // Which items of a workload's list are whose, only the dry run can say.
            (Value::Array(_), _) if !item.class.is_gatekeepers() => None,
            (wanted, value) => (!same(wanted, value)).then_some(Fate::Overwritten),
        };
    let foreign = fields::foreign(Manager::Controller(controller), live).into_iter();
    foreign.filter_map(|field| fate(&field).map(|fate| (field, fate))).collect()
}

fn is_policy_spec(item: &Item, field: &ForeignField<'_>) -> bool {
    item.class.is_gatekeepers() && field.keys[0] == "spec"
}

pub fn undoes_a_field(controller: &'static dyn Controller, item: &Item, items: &Items) -> bool {
    fates(controller, item, items).iter().any(|(_, fate)| *fate == Fate::Removed)
}

/// Corrects `after`, which has the source's `spec` for policy and every field of others elsewhere.
pub fn settle(controller: &'static dyn Controller, item: &Item, items: &Items, after: &mut Value) {
    let live = item.live.as_ref().unwrap_or(&Value::Null);
    for (field, fate) in fates(controller, item, items) {
        match fate {
            Fate::Stays => live::set(after, &field.keys, field.value_in(live).clone()),
            Fate::Removed if !is_policy_spec(item, &field) => live::remove(after, &field.keys),
            Fate::Removed | Fate::Overwritten => {}
        }
    }
}

pub fn warnings(controller: &'static dyn Controller, items: &Items) -> Vec<(LiveId, String)> {
    let (name, mut warnings) = (controller.name(), Vec::new());
    for item in items.values() {
        for (field, fate) in fates(controller, item, items) {
            let (owner, path) = (field.owner, field.path());
            let text = match (fate, &item.live) {
                (Fate::Overwritten, _) => {
                    format!("{name} overwrites {path}, which {owner:?} has set")
                }
                (Fate::Removed, _) => format!("{name} removes {path}, which {owner:?} has set"),
                (Fate::Stays, Some(live)) if is_policy_spec(item, &field) => format!(
                    "{owner:?} has set {path} to {}, which the package omits and {name} leaves, so it is not enforced as the package says",
                    field.value_in(live)
                ),
                (Fate::Stays, _) => continue,
            };
            warnings.push((item.id.clone(), text));
        }
    }
    warnings
}
