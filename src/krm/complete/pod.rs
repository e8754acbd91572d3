//! What a Pod gets, and the template of a workload does not.

use serde_json::{Value, json};

use super::json::{entries, fill, items, items_mut, push, set, text, within};
use super::resources;

pub const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

/// A reference that does not parse has no tag, and so is not `latest`.
pub fn pull_policy(image: &str) -> &'static str {
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let (repository, tag) = match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (name, None),
    };
    let is_host = |first: &str| first.contains(['.', ':']) || first.contains(char::is_uppercase);
    let path = repository.split_once('/').filter(|(first, _)| is_host(first));
    let is_part = |part: &str| {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        part.starts_with(is_plain)
            && part.ends_with(is_plain)
            && part.chars().all(|c| is_plain(c) || "._-".contains(c))
    };
    let parses = path.map_or(repository, |(_, path)| path).split('/').all(is_part);
    if parses && tag.map_or(!has_digest, |tag| tag == "latest") { "Always" } else { "IfNotPresent" }
}

/// The field has an older name too, and both are always written.
pub fn copy_account_name(spec: &mut Value) {
    if let Some(name) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        set(spec, "serviceAccountName", name.clone());
        set(spec, "serviceAccount", name);
    }
}

/// Gives the mapping `key` of `holder` each entry of `from` that it lacks. Returns their keys, sorted.
pub fn copy_missing(from: &Value, holder: &mut Value, key: &str) -> Vec<String> {
    let mut added = Vec::new();
    for (name, value) in entries(from) {
        if holder[key].get(name).is_none() {
            within(holder, &[key], |to| set(to, name, value.clone()));
            added.push(name.clone());
        }
    }
    added.sort();
    added
}

pub fn fill_in(spec: &mut Value) {
    let is_on_host = spec["hostNetwork"] == true;
    for list in CONTAINER_LISTS {
        for container in items_mut(spec, list) {
            within(container, &["resources"], |own| {
                copy_missing(&own["limits"].clone(), own, "requests");
            });
            for port in items_mut(container, "ports").iter_mut().filter(|_| is_on_host) {
                fill(port, "hostPort", port["containerPort"].clone());
            }
        }
    }
    resources::fill_in_requests(spec);
    fill(spec, "enableServiceLinks", true);
    if spec["terminationGracePeriodSeconds"].as_i64().is_some_and(i64::is_negative) {
        set(spec, "terminationGracePeriodSeconds", 1);
    }
}

/// What happens between the mutating webhooks and the validating ones.
pub fn prepare(pod: &mut Value) {
    let mut status =
        json!({"phase": "Pending", "qosClass": resources::class_of_service(&pod["spec"])});
    if pod["spec"].get("schedulingGates").is_some() {
        status["conditions"] = json!([{
            "type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null, "lastTransitionTime": pod["metadata"]["creationTimestamp"],
        }]);
    }
    set(pod, "status", status);
    let metadata = pod["metadata"].clone();
    within(pod, &["spec"], |spec| {
        select_by_own_labels(spec, &metadata["labels"]);
        take_app_armor_annotations(spec, &metadata["annotations"]);
    });
}

/// `matchLabelKeys` and `mismatchLabelKeys` become part of the selector beside them.
fn select_by_own_labels(spec: &mut Value, labels: &Value) {
    let merge = |term: &mut Value| {
        for (field, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in items(&term[field].clone()) {
                if let Some((value, selector)) =
                    labels.get(text(key)).zip(term.get_mut("labelSelector"))
                {
                    let requirement = json!({"key": key, "operator": operator, "values": [value]});
                    push(selector, "matchExpressions", requirement);
                }
            }
        }
    };
    items_mut(spec, "topologySpreadConstraints").iter_mut().for_each(merge);
    for side in ["/affinity/podAffinity", "/affinity/podAntiAffinity"] {
        let Some(affinity) = spec.pointer_mut(side) else { continue };
        items_mut(affinity, "requiredDuringSchedulingIgnoredDuringExecution")
            .iter_mut()
            .for_each(merge);
        let preferred = items_mut(affinity, "preferredDuringSchedulingIgnoredDuringExecution");
        preferred.iter_mut().filter_map(|each| each.get_mut("podAffinityTerm")).for_each(merge);
    }
}

/// A container's profile moves from its annotation to its field, unless the Pod's is the same.
fn take_app_armor_annotations(spec: &mut Value, annotations: &Value) {
    if spec["os"]["name"] == "windows" {
        return;
    }
    let of_pod = spec["securityContext"]["appArmorProfile"].clone();
    for list in CONTAINER_LISTS {
        for container in items_mut(spec, list) {
            let key = format!(
                "container.apparmor.security.beta.kubernetes.io/{}",
                text(&container["name"])
            );
            let profile = match text(&annotations[key]) {
                "runtime/default" => json!({"type": "RuntimeDefault"}),
                "unconfined" => json!({"type": "Unconfined"}),
                other => match other.strip_prefix("localhost/").filter(|name| !name.is_empty()) {
                    Some(name) => json!({"type": "Localhost", "localhostProfile": name}),
                    None => continue,
                },
            };
            if profile != of_pod {
                within(container, &["securityContext"], |own| {
                    fill(own, "appArmorProfile", profile)
                });
            }
        }
    }
}
