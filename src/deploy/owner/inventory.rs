//! kpt's record of what was applied.

use async_trait::async_trait;
use foldhash::HashSet;
use serde_json::Value;

use super::duties::former_member;
use super::{Owner, kpt};
use crate::change::{Problem, Waiting};
use crate::cluster::{ApiError, Awaited, Event, Session, Tool, Waiter, try_concurrently};
use crate::deploy::item::Items;
use crate::deploy::{DeployStep, Failure, Inventory, Plan, substitution};
use crate::gatekeeper::Class;
use crate::krm::ownership::{KPT_KEEP, OWNING_INVENTORY};
use crate::krm::{GroupKind, ObjectId, kptfile};
use crate::live::{self, ApiKind, text};

/// Where an inventory is in the cluster.
struct Record<'a> {
    namespace: &'a str,
    name: &'a str,
    id: Option<&'a str>,
}

fn record<'a>(plan: &Plan<'a>, inventory: Inventory) -> Record<'a> {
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

pub struct Inventories<'i>(pub &'i Plan<'i>);

impl<'i> Inventories<'i> {
    fn records(&self) -> impl Iterator<Item = Record<'i>> {
        self.0.inventories.iter().map(|&inventory| record(self.0, inventory))
    }
}

#[async_trait(?Send)]
impl Owner for Inventories<'_> {
    fn tool(&self) -> Option<Tool> {
        Some(Tool::Kpt)
    }

    fn keep_annotations(&self) -> &'static [(&'static str, &'static str)] {
        &KPT_KEEP
    }

    fn creates_namespace(&self, name: &str) -> bool {
        self.records().any(|record| record.namespace == name)
    }

    async fn members(&self, session: &Session<'_>, items: &Items) -> Result<Vec<Value>, ApiError> {
        let staying: HashSet<_> = items.values().map(|item| item.id.identity()).collect();
        let mut former = Vec::new();
        for record in self.records() {
            let GroupKind { group, kind } = kptfile::RESOURCE_GROUP;
            let id = ApiKind::new(format!("{group}/v1alpha1"), kind)
                .named(Some(record.namespace), record.name);
            let Some(inventory) = session.get(&id).await? else { continue };
            let read = async |entry: &Value| {
                let [group, kind, name] = ["group", "kind", "name"].map(|key| text(&entry[key]));
                let namespace = Some(text(&entry["namespace"])).filter(|name| !name.is_empty());
                let id = ObjectId { group_kind: GroupKind::new(group, kind), namespace, name };
                if staying.contains(&id) {
                    return Ok(None);
                }
                let Some(found) = session.any_version(group, kind).await? else { return Ok(None) };
                former_member(
                    session,
                    &ApiKind::new(found.api_version, kind).named(namespace, name),
                )
                .await
            };
            let found =
                try_concurrently(live::items(&inventory["spec"]["resources"]), read).await?;
            former.extend(found.into_iter().flatten().filter(|object| {
                live::annotation(object, OWNING_INVENTORY)
                    .is_none_or(|owner| Some(owner) == record.id)
            }));
        }
        Ok(former)
    }

    fn has_marked(&self, object: &Value) -> bool {
        live::annotation(object, OWNING_INVENTORY)
            .is_some_and(|owner| self.records().any(|it| it.id == Some(owner)))
    }

    /// As kpt would, so that neither of us undoes the other's work.
    fn mark(&self, items: &mut Items) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (&ix, item) in items {
            let own = self.0.inventory_of(ix).and_then(|inventory| record(self.0, inventory).id);
            let Some(own) = own else { continue };
            let old = item.live.as_ref().and_then(|live| live::annotation(live, OWNING_INVENTORY));
            if let Some(old) = old.filter(|old| *old != own) {
                let text = format!("the inventory {old:?} owns it, so kpt would skip it");
                problems.push(Problem::new(
                    &item.id,
                    text,
                    "take it out of one of the two packages",
                ));
            }
            live::set(&mut item.desired, &["metadata", "annotations", OWNING_INVENTORY], own);
        }
        problems
    }

    async fn hand_over(
        &self,
        session: &Session<'_>,
        waiter: &Waiter<'_>,
        items: &Items,
    ) -> Result<Vec<Value>, Failure> {
        let mut filled_in = Vec::new();
        for &inventory in &self.0.inventories {
            let objects = self.0.recorded_by(inventory);
            session.tell(Event::Step(&DeployStep::Kpt(inventory, objects.len())));
            kpt::apply(session, self.0, inventory, &objects, items).await?;
            let open = objects.iter().map(|ix| &items[ix]);
            let open = open.filter(|item| substitution::is_filled_in(&item.desired));
            for class in [Class::Template].into_iter().chain(Class::POLICY) {
                let of_class = open.clone().filter(|item| item.class == class);
                let awaited: Vec<_> = of_class.map(|item| Awaited::new(&item.id, None)).collect();
                if !awaited.is_empty() {
                    session.tell(Event::Step(&DeployStep::Await(class, awaited.len())));
                    filled_in.extend(waiter.wait(Waiting::For(class), &awaited).await?);
                }
            }
        }
        Ok(filled_in)
    }
}
