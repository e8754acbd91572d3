//! What applying an object would make of the live one, where no dry run can say.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::fields::{self, Manager};
use crate::krm::quantity::{self, Precision};
use crate::live::{self, LiveId, items, text};

/// What the API server fills in inside a list or a mapping that is owned as a whole.
const SERVER_DEFAULTS: [(&str, &str); 7] = [
    ("apiGroup", "rbac.authorization.k8s.io"),
    ("apiVersion", "v1"),
    ("divisor", "0"),
    ("kind", "PersistentVolumeClaim"),
    ("protocol", "TCP"),
    ("scope", "*"),
    ("volumeMode", "Filesystem"),
];

/// How much of a live value our last apply set.
#[derive(Clone, Copy)]
enum Owned<'v> {
    Whole,
    /// As in `managedFields`. Null for none.
    Parts(&'v Value),
}

impl<'v> Owned<'v> {
    const NONE: Self = Self::Parts(&Value::Null);

    fn of(fields: &'v Value) -> Self {
        match fields.as_object().is_some_and(Map::is_empty) {
            true => Self::Whole,
            false => Self::Parts(fields),
        }
    }

    fn field(self, key: &str) -> Self {
        match self {
            // The server fills these in even when they are given empty.
            _ if matches!(key, "strategy" | "updateStrategy") => Self::NONE,
            Self::Whole => self,
            Self::Parts(fields) => Self::of(&fields[format!("f:{key}")]),
        }
    }
}

/// Server-side apply, with the server's defaults left as they are live.
pub fn applied(manager: Manager, live: &Value, desired: &Value) -> Value {
    let mut desired = desired.clone();
    if LiveId::of(live).is_secret() {
        for (key, plain) in desired["stringData"].as_object().cloned().into_iter().flatten() {
            live::set(&mut desired, &["data", &key], BASE64_STANDARD.encode(text(&plain)));
        }
        live::remove(&mut desired, &["stringData"]);
    }
    merged(live, &desired, Owned::Parts(fields::applied(manager, live)))
}

fn merged(live: &Value, desired: &Value, owned: Owned<'_>) -> Value {
    match (live, desired) {
        (Value::Object(old), Value::Object(new)) => {
            let left_out = old.iter().filter(|(key, _)| desired[*key].is_null());
            let kept =
                left_out.filter_map(|(key, value)| Some((key, remainder(key, value, owned)?)));
            // The server does not store an empty value in a built-in kind.
            let given = new.iter().filter(|(key, value)| {
                !value.is_null() && (old.contains_key(*key) || !is_blank(value))
            });
            let given = given.map(|(key, value)| match key.as_str() {
                "hard" | "limits" | "requests" => {
                    (key, merged(&live[key], &quantities(value), owned.field(key)))
                }
                _ => (key, merged(&live[key], value, owned.field(key))),
            });
            kept.chain(given).map(|(key, value)| (key.clone(), value)).collect()
        }
        (Value::Array(old), Value::Array(new)) => match owned {
            Owned::Parts(keys) if !keys.is_null() => merged_by_key(old, new, keys),
            _ => {
                let each = new.iter().enumerate();
                each.map(|(at, item)| merged(counterpart(old, at, item), item, owned)).collect()
            }
        },
        _ => desired.clone(),
    }
}

/// What stays of a live field that the package does not give.
fn remainder(key: &str, value: &Value, parent: Owned<'_>) -> Option<Value> {
    let is_default = || {
        matches!(key, "status" | "creationTimestamp")
            || SERVER_DEFAULTS.iter().any(|default| *default == (key, text(value)))
    };
    match (parent, parent.field(key)) {
        (_, Owned::Parts(Value::Null)) => Some(value.clone()),
        (Owned::Whole, _) if is_default() => Some(value.clone()),
        (_, Owned::Whole) => None,
        (_, owned) => {
            let nothing = if value.is_array() { json!([]) } else { json!({}) };
            Some(merged(value, &nothing, owned)).filter(|rest| *rest != nothing)
        }
    }
}

/// A list that merges by key or by value. What others added to it stays.
fn merged_by_key(old: &[Value], new: &[Value], keys: &Value) -> Value {
    let owner = |item: &Value| fields::children(keys).find(|(key, _)| fields::selects(key, item));
    let (mut ours, theirs): (Vec<_>, Vec<_>) = old.iter().partition(|item| owner(item).is_some());
    let mut list = Vec::new();
    for item in new {
        // A part of the key may be a default, which only the live item has.
        let mut filled = ours.iter().map(|live| {
            let (key, owned) = owner(live)?;
            Some(merged(live, item, Owned::Parts(owned))).filter(|made| fields::selects(key, made))
        });
        match filled.by_ref().enumerate().find_map(|(at, made)| Some((at, made?))) {
            Some((at, made)) => {
                ours.remove(at);
                list.push(made);
            }
            None => list.push(item.clone()),
        }
    }
    list.into_iter().chain(theirs.into_iter().cloned()).collect()
}

/// The item of `list` that has this one's name or, if it has none, its place.
fn counterpart<'v>(list: &'v [Value], at: usize, item: &Value) -> &'v Value {
    let mut all = list.get(at).into_iter().chain(list.iter().filter(|_| item["name"].is_string()));
    all.find(|other| other["name"] == item["name"]).unwrap_or(&Value::Null)
}

fn is_blank(value: &Value) -> bool {
    *value == json!([]) || *value == json!("")
}

fn quantities(amounts: &Value) -> Value {
    let mut amounts = amounts.clone();
    for amount in amounts.as_object_mut().into_iter().flat_map(Map::values_mut) {
        let written = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
        if let Ok(stored) = quantity::stored(&written, Precision::Milli) {
            *amount = stored.text.into();
        }
    }
    amounts
}

/// Removes what a client-side apply set and the package has dropped. A dry run leaves that in.
pub fn drop_departed(after: &mut Value, live: &Value, desired: &Value) {
    if let Some(mut last) = live::last_applied(live) {
        fields::marks_of_controllers(live).iter().for_each(|keys| live::remove(&mut last, keys));
        live::remove(&mut last, &["metadata", "namespace"]);
        drop_from(after, &last, desired);
    }
}

fn drop_from(after: &mut Value, last: &Value, desired: &Value) {
    match after {
        Value::Object(fields) => fields.retain(|key, value| {
            drop_from(value, &last[key], &desired[key]);
            let holds_more = last[key].is_object() && *value != json!({});
            last[key].is_null() || !desired[key].is_null() || holds_more
        }),
        Value::Array(list) => {
            let mut at = 0;
            list.retain_mut(|item| {
                let [last, desired] =
                    [last, desired].map(|side| counterpart(items(side), at, item));
                at += 1;
                drop_from(item, last, desired);
                last.is_null() || !desired.is_null()
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::LAST_APPLIED;

    #[test]
    fn what_left_the_package_goes_and_defaults_and_the_fields_of_others_stay() {
        let owned = json!({"f:spec": {"f:gone": {}, "f:rules": {}, "f:limits": {"f:cpu": {}}, "f:ports": {
            "k:{\"port\":1,\"protocol\":\"TCP\"}": {".": {}, "f:port": {}},
            "k:{\"port\":2,\"protocol\":\"TCP\"}": {".": {}, "f:port": {}},
        }}});
        let port = |number| json!({"port": number, "protocol": "TCP"});
        let live = json!({
            "metadata": {"managedFields": [{"manager": "kubectl", "operation": "Apply", "fieldsV1": owned}]},
            "spec": {
                "gone": 1, "theirs": 2, "limits": {"cpu": "500m"}, "ports": [port(1), port(2), port(3)],
                "rules": [{"verbs": ["get"], "resourceNames": ["a"], "scope": "*"}],
            },
        });
        let desired = json!({"spec": {
            "limits": {"cpu": 0.5}, "ports": [{"port": 2}], "rules": [{"verbs": ["get"]}],
        }});
        assert_eq!(
            applied(Manager::Kubectl, &live, &desired)["spec"],
            json!({
                "theirs": 2, "limits": {"cpu": "500m"}, "ports": [port(2), port(3)],
                "rules": [{"verbs": ["get"], "scope": "*"}],
            })
        );
    }

    #[test]
    fn what_a_client_side_apply_set_goes_when_it_leaves_the_package() {
        let last = json!({"data": {"a": 1, "b": 2}, "more": {"c": 3}, "list": [{"name": "x"}, {"name": "y"}]});
        let live = json!({"metadata": {"annotations": {LAST_APPLIED: last.to_string()}}});
        let mut after = last.clone();
        after["more"]["theirs"] = 4.into();
        drop_departed(&mut after, &live, &json!({"data": {"a": 1}, "list": [{"name": "y"}]}));
        assert_eq!(
            after,
            json!({"data": {"a": 1}, "more": {"theirs": 4}, "list": [{"name": "y"}]})
        );
    }
}
