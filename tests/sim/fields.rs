//! Server-side apply and its field owners, for mappings. A list is one field.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cluster::FieldConflict;
use crate::live::{self, same};

type Path = Vec<String>;

struct Entry {
    manager: String,
    is_apply: bool,
    time: String,
    paths: BTreeSet<Path>,
}

/// `prefix` is on each key, as `f:` is in `managedFields`.
fn leaves(value: &Value, prefix: &str, path: &mut Path, found: &mut BTreeSet<Path>) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        None => drop(found.insert(path.clone())),
        Some(fields) => {
            for (key, inner) in fields {
                path.push(key.strip_prefix(prefix).unwrap_or(key).to_owned());
                leaves(inner, prefix, path, found);
                path.pop();
            }
        }
    }
}

fn fields_of(object: &Value) -> BTreeSet<Path> {
    let mut found = BTreeSet::new();
    for keys in [&["spec"][..], &["data"], &["metadata", "labels"], &["metadata", "annotations"]] {
        let value = live::at(object, keys);
        if value.as_object().is_some_and(|fields| !fields.is_empty()) {
            leaves(value, "", &mut keys.iter().map(|key| key.to_string()).collect(), &mut found);
        }
    }
    found
}

fn keys(path: &Path) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

fn differs(a: &Value, b: &Value, path: &Path) -> bool {
    !same(live::at(a, &keys(path)), live::at(b, &keys(path)))
}

fn entries(object: &Value) -> Vec<Entry> {
    let read = |entry: &Value| {
        let mut paths = BTreeSet::new();
        leaves(&entry["fieldsV1"], "f:", &mut Path::new(), &mut paths);
        paths.remove(&Path::new());
        let [manager, time] = ["manager", "time"].map(|key| live::text(&entry[key]).to_owned());
        Entry { manager, is_apply: entry["operation"] == "Apply", time, paths }
    };
    live::items(&object["metadata"]["managedFields"]).iter().map(read).collect()
}

fn store(object: &mut Value, entries: Vec<Entry>) {
    let write = |entry: Entry| {
        let mut fields = json!({});
        for path in &entry.paths {
            live::set(
                &mut fields,
                &keys(&path.iter().map(|key| format!("f:{key}")).collect()),
                json!({}),
            );
        }
        let operation = if entry.is_apply { "Apply" } else { "Update" };
        json!({"manager": entry.manager, "operation": operation, "time": entry.time, "fieldsV1": fields})
    };
    let held = entries.into_iter().filter(|entry| entry.is_apply || !entry.paths.is_empty());
    object["metadata"]["managedFields"] = held.map(write).collect();
}

fn remove(object: &mut Value, path: &Path) {
    let mut keys = keys(path);
    live::remove(object, &keys);
    while keys.pop().is_some() && keys.len() > 1 && *live::at(object, &keys) == json!({}) {
        live::remove(object, &keys);
    }
}

pub fn applied(
    stored: Option<&Value>,
    desired: &Value,
    manager: &str,
    force: bool,
    time: &str,
) -> Result<Value, Vec<FieldConflict>> {
    let mut object = stored.unwrap_or(desired).clone();
    let (mut all, paths) = (entries(&object), fields_of(desired));
    let own = all
        .iter()
        .position(|entry| entry.manager == manager && entry.is_apply)
        .map(|at| all.remove(at));
    let changed: Vec<_> = paths.iter().filter(|path| differs(&object, desired, path)).collect();
    let mut conflicts = Vec::new();
    for entry in &mut all {
        let lost = changed.iter().filter(|path| entry.paths.remove(**path));
        conflicts.extend(lost.map(|path| FieldConflict {
            field: format!(".{}", path.join(".")),
            owner: entry.manager.clone(),
        }));
    }
    if !force && !conflicts.is_empty() {
        return Err(conflicts);
    }
    let dropped = own.iter().flat_map(|own| own.paths.difference(&paths));
    for path in dropped.filter(|path| !all.iter().any(|entry| entry.paths.contains(*path))) {
        remove(&mut object, path);
    }
    for path in &changed {
        live::set(&mut object, &keys(path), live::at(desired, &keys(path)).clone());
    }
    let is_same = |own: &Entry| changed.is_empty() && own.paths == paths;
    let time = own.filter(is_same).map_or(time.to_owned(), |own| own.time);
    all.push(Entry { manager: manager.to_owned(), is_apply: true, time, paths });
    store(&mut object, all);
    Ok(object)
}

/// `new`, in which `manager` owns what differs from `stored`.
pub fn updated(stored: &Value, mut new: Value, manager: &str, time: &str) -> Value {
    let (mut all, present) = (entries(&new), fields_of(&new));
    let changed: BTreeSet<_> =
        present.iter().filter(|path| differs(stored, &new, path)).cloned().collect();
    all.iter_mut().for_each(|entry| {
        entry.paths.retain(|path| present.contains(path) && !changed.contains(path))
    });
    match all.iter_mut().find(|entry| entry.manager == manager && !entry.is_apply) {
        _ if changed.is_empty() => {}
        Some(own) => (own.time, own.paths) = (time.to_owned(), &own.paths | &changed),
        None => all.push(Entry {
            manager: manager.to_owned(),
            is_apply: false,
            time: time.to_owned(),
            paths: changed,
        }),
    }
    store(&mut new, all);
    new
}

pub fn merge(object: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return patch.clone_into(object) };
    if !object.is_object() {
        *object = json!({});
    }
    for (key, inner) in fields {
        match inner {
            Value::Null => live::remove(object, &[key]),
            _ => merge(&mut object[key], inner),
        }
    }
}

/// What a client-side apply makes of `stored`.
pub fn applied_by_client(stored: &Value, desired: &Value) -> Value {
    let mut object = stored.clone();
    let last = live::last_applied(stored).unwrap_or_default();
    fields_of(&last).difference(&fields_of(desired)).for_each(|path| remove(&mut object, path));
    merge(&mut object, desired);
    live::set(&mut object, &["metadata", "annotations", live::LAST_APPLIED], desired.to_string());
    object
}
