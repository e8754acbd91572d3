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

/// A sum is spelt in the style of its first part that is not zero.
#[derive(Clone, Copy, Default)]
struct Sum<'v> {
    thousandths: u128,
    first: Option<&'v str>,
}

impl Sum<'_> {
    fn plus(self, other: Self) -> Self {
        let first = if self.thousandths == 0 { other.first.or(self.first) } else { self.first };
        Self { thousandths: self.thousandths.saturating_add(other.thousandths), first }
    }

    fn or_more(self, other: Self) -> Self {
        if self.first.is_none() || other.thousandths > self.thousandths { other } else { self }
    }

    fn spelt(self) -> Option<String> {
        const KIBI: u128 = 1_024_000;
        let (first, total) = (self.first?, self.thousandths);
        let sum = match first {
            _ if first.ends_with('i') && total.is_multiple_of(KIBI) => {
                format!("{}Ki", total / KIBI)
            }
            _ if first.contains('e') => format!("{total}e-3"),
            _ => format!("{total}m"),
        };
        Some(quantity::stored(&sum, Precision::Milli).ok()?.text)
    }
}

/// The most that the containers request at one time. A sidecar goes on running beside the later ones.
fn requested<'v>(spec: &'v Value, resource: &str) -> Option<Value> {
    let request = |container: &'v Value| Sum {
        thousandths: amount(container, "requests", resource),
        first: container["resources"]["requests"][resource].as_str(),
    };
    let mut running =
        items(&spec["containers"]).iter().map(request).fold(Sum::default(), Sum::plus);
    let (mut sidecars, mut peak) = (Sum::default(), Sum::default());
    for starter in items(&spec["initContainers"]) {
        let own = request(starter);
        if starter["restartPolicy"] == "Always" {
            (running, sidecars) = (running.plus(own), sidecars.plus(own));
            peak = peak.or_more(sidecars);
        } else {
            peak = peak.or_more(own.plus(sidecars));
        }
    }
    running.or_more(peak).spelt().map(Value::from)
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
