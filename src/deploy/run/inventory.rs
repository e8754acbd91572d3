//! kpt's record of what was applied.

use foldhash::HashSet;
use serde_json::Value;

use super::failure::Problem;
use super::item::Items;
use super::live::{self, ApiKind, text};
use super::session::try_concurrently;
use super::{ApiError, Session};
use crate::deploy::{Inventory, Plan};
use crate::gatekeeper::Class;
use crate::krm::{GroupKind, ObjectId, kptfile};

const OWNER: &str = "config.k8s.io/owning-inventory";

/// Where an inventory is in the cluster.
pub struct Record<'a> {
    pub namespace: &'a str,
    name: &'a str,
    id: Option<&'a str>,
}

pub fn record<'a>(plan: &Plan<'a>, inventory: Inventory) -> Record<'a> {
    let holder = &plan.graph.package[inventory.holder];
    let in_kptfile = |key| holder.node.text_at(&["inventory", key]);
    match holder.group_kind {
        kptfile::KIND => Record {
            namespace: in_kptfile("namespace").unwrap_or_default(),
            name: in_kptfile("name").unwrap_or_default(),
            id: in_kptfile("inventoryID"),
        },
        _ => Record {
            namespace: holder.namespace,
            name: holder.name,
            id: holder.label(kptfile::INVENTORY_ID),
        },
    }
}

/// Marks each item as kpt would, so that neither of us undoes the other's work.
pub fn enlist(plan: &Plan<'_>, items: &mut Items, problems: &mut Vec<Problem>) {
    for (&ix, item) in items {
        let old = item.live.as_ref().and_then(|live| live::annotation(live, OWNER));
        let own = plan.inventory_of(ix).and_then(|inventory| record(plan, inventory).id);
        let Some(new) = own.or(old) else { continue };
        if let Some(old) = old.filter(|old| *old != new) {
            let text = format!("the inventory {old:?} owns it, so kpt would skip it");
            problems.push(Problem::new(&item.id, text, "take it out of one of the two packages"));
        }
        live::set(&mut item.desired, &["metadata", "annotations", OWNER], new);
    }
}

/// What the live inventories list and own, and `items` lack.
pub async fn former(
    session: &Session<'_>,
    plan: &Plan<'_>,
    items: &Items,
    is_wanted: impl Fn(Class) -> bool,
) -> Result<Vec<Value>, ApiError> {
    let staying: HashSet<_> = items.values().map(|item| item.id.identity()).collect();
    let mut former = Vec::new();
    for record in plan.inventories.iter().map(|&inventory| record(plan, inventory)) {
        let kind = ApiKind::new(
            format!("{}/v1alpha1", kptfile::RESOURCE_GROUP.group),
            kptfile::RESOURCE_GROUP.kind,
        );
        let Some(group) = session.get(&kind.named(Some(record.namespace), record.name)).await?
        else {
            continue;
        };
        let read = async |entry: &Value| {
            let (group_kind, name) =
                (GroupKind::new(text(&entry["group"]), text(&entry["kind"])), text(&entry["name"]));
            let namespace = Some(text(&entry["namespace"])).filter(|name| !name.is_empty());
            let id = ObjectId { group_kind, namespace, name };
            if !is_wanted(Class::of_kind(group_kind)) || staying.contains(&id) {
                return Ok(None);
            }
            match session.any_version(group_kind.group, group_kind.kind).await? {
                Some(found) => {
                    session
                        .get(&ApiKind::new(found.api_version, found.kind).named(namespace, name))
                        .await
                }
                None => Ok(None),
            }
        };
        let found = try_concurrently(live::items(&group["spec"]["resources"]), read)
            .await?
            .into_iter()
            .flatten();
        former.extend(found.filter(|object| {
            live::annotation(object, OWNER).is_none_or(|owner| Some(owner) == record.id)
        }));
    }
    Ok(former)
}
