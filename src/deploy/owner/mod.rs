//! Who keeps the record of which live objects are a package's own: an ApplySet, kpt or Helm.

mod apply_set;
mod duties;
mod helm;
mod inventory;
mod kpt;
mod release;

use async_trait::async_trait;
use serde_json::Value;

pub use duties::Owner;
pub use helm::release_state;

use super::item::Items;
use super::{Failure, Options, Plan};
use crate::change::Problem;
use crate::cluster::{ApiError, Session};
use crate::live;

pub async fn open<'o>(
    session: &Session<'_>,
    plan: &'o Plan<'o>,
    options: &'o Options,
) -> Result<Box<dyn Owner + 'o>, Failure> {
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
        for keys in [
            ["metadata", "labels", apply_set::PART_OF],
            ["metadata", "annotations", inventory::OWNER],
        ] {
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
