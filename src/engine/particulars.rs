//! The fields in which the replicas of one workload differ, and whether an evaluation has seen one.
//!
//! Each engine's map knows which of its fields these are, and gives no access to one but past
//! [`Particulars`]. So an answer that has seen none holds for every request of the same [`likeness`].
//! The choice of fields decides only how often that is, and never a verdict.

use std::cell::Cell;

use serde_json::Value;

use crate::krm::complete::TOKEN_VOLUME;

thread_local!(static HAS_SEEN: Cell<bool> = const { Cell::new(false) });

/// The name that stands above the fields of an admission request.
pub const REQUEST: &str = "request";

/// `parent` is the key of the map that holds the field, or of the list that holds that map.
pub fn is_particular(parent: &str, key: &str, value: &Value) -> bool {
    match parent {
        REQUEST => key == "name",
        "object" => key == "status",
        "metadata" => {
            matches!(
                key,
                "name" | "uid" | "resourceVersion" | "creationTimestamp" | "managedFields"
            )
        }
        "spec" => matches!(key, "nodeName" | "hostname"),
        "volumes" | "volumeMounts" => {
            key == "name" && value.as_str().is_some_and(|it| it.starts_with(TOKEN_VOLUME))
        }
        // A StatefulSet's claims, and a DaemonSet's node.
        "persistentVolumeClaim" => key == "claimName",
        "matchFields" => key == "values",
        "labels" | "annotations" => {
            ["/pod-name", "-index"].iter().any(|end| key.ends_with(end))
                || ["cni.", "k8s.v1.cni.", "k8s.ovn.org/"].iter().any(|it| key.starts_with(it))
        }
        _ => false,
    }
}

/// Appends bytes that are the same for two values only if those differ in nothing but particulars.
pub fn likeness(parent: &str, value: &Value, out: &mut Vec<u8>) {
    // No text holds these bytes.
    const OPEN_MAP: u8 = 0xf8;
    const OPEN_LIST: u8 = 0xf9;
    const TEXT: u8 = 0xfa;
    const END: u8 = 0xfb;
    match value {
        Value::Object(fields) => {
            out.push(OPEN_MAP);
            for (key, field) in fields {
                out.extend_from_slice(key.as_bytes());
                out.push(TEXT);
                if !is_particular(parent, key, field) {
                    likeness(key, field, out);
                }
                out.push(END);
            }
        }
        Value::Array(items) => {
            out.push(OPEN_LIST);
            items.iter().for_each(|item| likeness(parent, item, out));
        }
        Value::String(text) => {
            out.push(TEXT);
            out.extend_from_slice(text.as_bytes());
        }
        other => out.extend_from_slice(other.to_string().as_bytes()),
    }
    out.push(END);
}

/// Which fields of one map are particular, by their places. The last bit stands for all later ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct Particulars(u64);

impl Particulars {
    fn bit(at: usize) -> u64 {
        1 << at.min(63)
    }

    /// Before one field is handed out.
    pub fn see(self, at: usize) {
        if self.0 & Self::bit(at) != 0 {
            note();
        }
    }

    /// Before all of them are.
    pub fn see_all(self) {
        if self.0 != 0 {
            note();
        }
    }
}

impl FromIterator<usize> for Particulars {
    fn from_iter<I: IntoIterator<Item = usize>>(places: I) -> Self {
        Self(places.into_iter().fold(0, |bits, at| bits | Self::bit(at)))
    }
}

/// The evaluation under way depends on more than the likeness of its request.
pub fn note() {
    HAS_SEEN.set(true);
}

/// Also says whether `evaluate`, which stays on this thread, has seen a particular.
pub fn watched<T>(evaluate: impl FnOnce() -> T) -> (T, bool) {
    HAS_SEEN.set(false);
    let result = evaluate();
    (result, HAS_SEEN.get())
}
