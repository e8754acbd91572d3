//! The API server's steps, in their order around the mutating webhooks.

use serde_json::Value;

use super::cluster::Cluster;
use super::decoding::decode;
use super::json::entries;
use super::plugins::admit;
use super::strategy::prepare;

/// What happens before the mutating webhooks.
pub fn receive(object: &mut Value, cluster: &Cluster<'_>) {
    decode(object);
    admit(object, cluster);
}

/// `mutate` stands for the mutating webhooks.
pub fn create<E>(
    object: &mut Value,
    cluster: &Cluster<'_>,
    mutate: impl FnOnce(&mut Value) -> Result<(), E>,
) -> Result<(), E> {
    let has_labels = |object: &Value| entries(&object["metadata"]["labels"]).next().is_some();
    let had_labels = has_labels(object);
    receive(object, cluster);
    let before = object.clone();
    mutate(object)?;
    let is_mutated = before != *object;
    // The API server's own plugins then get a second turn, and Gatekeeper's webhook does not.
    if is_mutated {
        receive(object, cluster);
    }
    let shares_labels = !had_labels && has_labels(object) && !is_mutated;
    prepare(object, cluster, shares_labels);
    Ok(())
}
