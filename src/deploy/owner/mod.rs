//! Who keeps the record of which live objects are a package's own: an ApplySet, kpt, Helm or a
//! controller.

mod apply_set;
mod controlled;
mod duties;
mod helm;
mod inventory;
mod kpt;
mod release;
mod turns;

use async_trait::async_trait;
use serde_json::Value;

pub use apply_set::is_set_live;
pub use duties::{Owner, Remarks};
pub use helm::release_state;
pub use turns::Turns;

use super::item::Items;
use super::{Failure, Options, Plan};
use crate::change::Problem;
use crate::cluster::fields::Manager;
use crate::cluster::{ApiError, Session};
use crate::krm::ownership::{OWNING_INVENTORY, PART_OF};
use crate::live;

pub async fn open<'o>(
    session: &Session<'_>,
    plan: &'o Plan<'o>,
    options: &'o Options,
    items: &Items,
) -> Result<Box<dyn Owner + 'o>, Failure> {
    if let Manager::Controller(controller) = session.manager {
        let owner =
            controlled::Controlled::open(session, plan, controller, (&options.origin, items));
        return Ok(Box::new(owner.await?));
    }
    Ok(match (&options.set, &options.release) {
        (Some(name), _) => Box::new(apply_set::ApplySet::open(session, name, options).await?),
        (_, Some(release)) => {
            Box::new(release::HelmRelease::open(session, plan, release, options).await?)
        }
        _ if plan.uses_inventories() => Box::new(inventory::Inventories(plan)),
        _ => Box::new(NoOne),
    })
}

/// Better to learn now that kpt is missing than with part of the package applied.
pub async fn check_presence(session: &Session<'_>, plan: &Plan<'_>) -> Result<(), Failure> {
    if plan.uses_inventories() { kpt::check_presence(session).await } else { Ok(()) }
}

/// An item stays in the set and the inventory that it is in, unless its new owner says otherwise.
pub fn keep_marks(items: &mut Items) {
    for item in items.values_mut() {
        for keys in [["metadata", "labels", PART_OF], ["metadata", "annotations", OWNING_INVENTORY]]
        {
            if let Some(mark) = item.live.as_ref().and_then(|live| live::at(live, &keys).as_str()) {
                live::set(&mut item.desired, &keys, mark);
            }
        }
    }
}

/// Nothing is recorded, and so nothing is pruned.
struct NoOne;

#[async_trait(?Send)]
impl Owner for NoOne {
    async fn members(&self, _: &Session<'_>, _: &Items) -> Result<Vec<Value>, ApiError> {
        Ok(Vec::new())
    }

    fn mark(&self, _: &mut Items) -> Vec<Problem> {
        Vec::new()
    }
}
