//! The annotations with which Config Sync keeps an object to some clusters or Namespaces.

use super::Object;

pub const BY_LABELS: &str = "configmanagement.gke.io/cluster-selector";
pub const BY_NAME: &str = "configsync.gke.io/cluster-name-selector";
const BY_NAMESPACE: &str = "configmanagement.gke.io/namespace-selector";

pub fn has_a_selector(object: &Object<'_>) -> bool {
    !is_for_every_cluster(object) || object.annotation(BY_NAMESPACE).is_some()
}

pub fn is_for_every_cluster(object: &Object<'_>) -> bool {
    object.annotation(BY_LABELS).is_none() && object.annotation(BY_NAME).is_none()
}

/// Whether some cluster is sure to get both objects, if it gets the one with a selector.
pub fn surely_meet(a: &Object<'_>, b: &Object<'_>) -> bool {
    let names = |object: &Object<'_>| -> Vec<String> {
        let names = object.annotation(BY_NAME).unwrap_or_default().split(',');
        names.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    };
    if a.annotation(BY_NAMESPACE) != b.annotation(BY_NAMESPACE) {
        return false;
    }
    is_for_every_cluster(a)
        || is_for_every_cluster(b)
        || a.annotation(BY_LABELS).is_some_and(|selector| b.annotation(BY_LABELS) == Some(selector))
        || names(a).iter().any(|name| names(b).contains(name))
}
