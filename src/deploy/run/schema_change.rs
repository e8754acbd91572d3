//! Waits out the moment in which a template's old schema still acts on new constraints.
//!
//! An API server keeps the watches of a changed CRD open for a second, and prunes what they deliver
//! by the old schema. A constraint that is written then reaches Gatekeeper without its new
//! parameters, is reported as enforced, and stays so. One that is deleted before Gatekeeper
//! watches again stays enforced. No status shows when that is over.

use std::time::Duration;

use serde_json::Value;
use tokio::time::sleep;

use super::live::{self, items, same};
use super::{Event, Session};

const OLD_WATCHES_END: Duration = Duration::from_secs(3);
/// With room for Gatekeeper's delay, and for clocks that differ.
const RECENTLY: Duration = Duration::from_secs(15);

pub fn is_between(old: &Value, new: &Value) -> bool {
    let [old, new] = [old, new].map(|template| {
        let validation = &template["spec"]["crd"]["spec"]["validation"];
        (&validation["openAPIV3Schema"], live::is_legacy(template))
    });
    !same(old.0, new.0) || old.1 != new.1
}

/// For a live template that someone else may have changed.
pub fn may_be_recent(template: &Value) -> bool {
    let writes = items(&template["metadata"]["managedFields"]).iter();
    let mut times = writes
        .filter(|entry| !entry["fieldsV1"]["f:spec"].is_null())
        .filter_map(|entry| humantime::parse_rfc3339(live::text(&entry["time"])).ok());
    template["metadata"]["generation"] != 1
        && times.any(|time| time.elapsed().unwrap_or_default() < RECENTLY)
}

/// Call it once the templates are ready.
pub async fn outlast(session: &Session<'_>) {
    session.tell(Event::OutlastingSchema);
    sleep(OLD_WATCHES_END).await;
}
