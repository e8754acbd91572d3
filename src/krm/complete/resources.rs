//! Sums over the requests and the limits of a Pod's containers.

use serde_json::Value;

use super::json::{entries, fill, items, text, within};
use crate::krm::quantity::{self, Precision};

const COMPUTE: [&str; 2] = ["cpu", "memory"];

fn amount(holder: &Value, side: &str, resource: &str) -> u128 {
    quantity::thousandths(text(&holder["resources"][side][resource])).unwrap_or_default()
}

/// A Pod that has limits of its own requests what its containers do, or else those limits.
pub fn fill_in_requests(spec: &mut Value) {
    let limits = spec["resources"]["limits"].clone();
    if entries(&limits).next().is_none() {
        return;
    }
    let huge = entries(&limits)
        .map(|(name, _)| name.as_str())
        .filter(|name| name.starts_with("hugepages-"));
    for resource in COMPUTE.into_iter().chain(huge) {
        let of_containers =
            COMPUTE.contains(&resource).then(|| requested(spec, resource)).flatten();
        if let Some(request) = of_containers.or_else(|| limits.get(resource).cloned()) {
            within(spec, &["resources", "requests"], |requests| fill(requests, resource, request));
        }
    }
}

/// The most that the containers request at one time. A sidecar goes on running beside the later ones.
fn requested(spec: &Value, resource: &str) -> Option<Value> {
    let (containers, starters) = (items(&spec["containers"]), items(&spec["initContainers"]));
    let request = |container| amount(container, "requests", resource);
    let (mut sidecars, mut peak) = (0u128, 0);
    for starter in starters {
        let running = sidecars.saturating_add(request(starter));
        peak = peak.max(running);
        if starter["restartPolicy"] == "Always" {
            sidecars = running;
        }
    }
    let total = containers.iter().map(request).fold(sidecars, u128::saturating_add).max(peak);
    let mut written = containers
        .iter()
        .chain(starters)
        .filter_map(|it| it["resources"]["requests"][resource].as_str());
    let is_binary = written.next()?.ends_with('i') && total % 1_024_000 == 0;
    let sum = if is_binary { format!("{}Ki", total / 1_024_000) } else { format!("{total}m") };
    Some(quantity::stored(&sum, Precision::Milli).ok()?.text.into())
}

pub fn class_of_service(spec: &Value) -> &'static str {
    let holders: Vec<_> = match spec.get("resources").is_some() {
        true => vec![spec],
        false => items(&spec["containers"]).iter().chain(items(&spec["initContainers"])).collect(),
    };
    let totals = |side| {
        COMPUTE.map(|it| {
            holders.iter().map(|holder| amount(holder, side, it)).fold(0, u128::saturating_add)
        })
    };
    let is_limited = |holder: &&Value| COMPUTE.iter().all(|it| amount(holder, "limits", it) > 0);
    match (totals("requests"), totals("limits")) {
        ([0, 0], [0, 0]) => "BestEffort",
        (requests, limits) if requests == limits && holders.iter().all(is_limited) => "Guaranteed",
        _ => "Burstable",
    }
}
