//! The functions that take JSON pointers: `json.filter`, `json.remove` and `json.patch`.

use super::given::{Function, Given, NoResult, OrUndefined, Outcome};
use crate::engine::rego::value::{ITEM_BYTES, Value};

pub fn named(name: &str) -> Option<Function> {
    Some(match name {
        "json.filter" => |given| select(given, true),
        "json.remove" => |given| select(given, false),
        "json.patch" => |given| {
            let patch = |document: Option<Value>, operation| {
                let size = document.as_ref().map_or(0, Value::weight);
                given.budget.work(size)?;
                let patched = patched(document, operation).defined()?;
                patched.iter().try_for_each(|value| given.budget.admit(value))?;
                given.afford(1, patched.as_ref().map_or(0, Value::own_bytes))?;
                Ok::<_, NoResult>(patched)
            };
            let patched = given.array(1)?.iter().try_fold(Some(given[0].clone()), patch)?;
            // OPA crashes on this.
            patched.ok_or_else(|| given.unsupported("to remove the whole document"))
        },
        _ => return None,
    })
}

fn keys(pointer: &Value) -> Option<Vec<Value>> {
    match pointer {
        Value::Array(keys) => Some(keys.to_vec()),
        Value::String(text) if text.is_empty() => Some(Vec::new()),
        Value::String(text) => {
            let keys = text.trim_start_matches('/').split('/');
            Some(keys.map(|key| key.replace("~1", "/").replace("~0", "~").into()).collect())
        }
        _ => None,
    }
}

fn select(given: &Given<'_>, is_kept: bool) -> Outcome {
    given.afford(given[1].weight(), ITEM_BYTES)?;
    let paths: Vec<_> = given.items(1)?.iter().map(keys).collect::<Option<_>>().defined()?;
    let paths: Vec<_> = paths.iter().map(Vec::as_slice).filter(|path| !path.is_empty()).collect();
    selected(given, given.object(0)?, &paths, is_kept)
}

/// With only what `paths` lead to, or without it.
fn selected(given: &Given<'_>, value: &Value, paths: &[&[Value]], is_kept: bool) -> Outcome {
    let mut entries = Vec::new();
    for (key, inner) in value.entries() {
        given.budget.work(paths.len() * ITEM_BYTES)?;
        let name = if let Value::Array(_) = value { key.to_string().into() } else { key.clone() };
        let below = paths.iter().filter_map(|path| path.strip_prefix(std::slice::from_ref(&name)));
        let below: Vec<_> = below.collect();
        let is_named = below.iter().any(|rest| rest.is_empty());
        if !below.is_empty() && !is_named {
            entries.push((key, selected(given, inner, &below, is_kept)?));
        } else if is_named == is_kept {
            entries.push((key, inner.clone()));
        }
    }
    Ok(rebuilt(value, entries))
}

/// A collection of the same type.
fn rebuilt(like: &Value, entries: Vec<(Value, Value)>) -> Value {
    match like {
        Value::Object(_) => Value::object(entries),
        Value::Array(_) => Value::array(entries.into_iter().map(|(_, item)| item)),
        Value::Set(_) => Value::set(entries.into_iter().map(|(_, member)| member)),
        scalar => scalar.clone(),
    }
}

/// A document is `None` once it is removed whole.
fn patched(document: Option<Value>, operation: &Value) -> Option<Option<Value>> {
    let path = keys(operation.field("path")?)?;
    let (value, from) = (operation.field("value"), || keys(operation.field("from")?));
    let at = |path: &[Value]| {
        path.iter()
            .try_fold(document.as_ref()?, |value, key| value.get(&key_in(value, key)?))
            .cloned()
    };
    let change = |document: &Option<Value>, path: &[Value], new: Option<&Value>| match path {
        [] => document.as_ref().or(new).map(|_| new.cloned()),
        _ => edited(document.as_ref()?, path, new).map(Some),
    };
    match operation.field("op")?.text()? {
        "add" => change(&document, &path, Some(value?)),
        "remove" => change(&document, &path, None),
        "replace" => change(&change(&document, &path, None)?, &path, Some(value?)),
        "move" => change(&change(&document, &from()?, None)?, &path, Some(&at(&from()?)?)),
        "copy" => change(&document, &path, Some(&at(&from()?)?)),
        "test" => at(&path)?.equals(value?).then_some(document),
        _ => None,
    }
}

/// In an array, a string stands for an index, and a dash for the end.
fn key_in(collection: &Value, key: &Value) -> Option<Value> {
    match (collection, key.text()) {
        (Value::Array(items), Some("-")) => Some(items.len().into()),
        (Value::Array(_), Some(index)) if index != "0" && index.starts_with('0') => None,
        (Value::Array(_), Some(index)) => index.parse::<i64>().ok().map(Value::from),
        _ => Some(key.clone()),
    }
}

/// Adds `new` at `path`, or removes what is there.
fn edited(value: &Value, path: &[Value], new: Option<&Value>) -> Option<Value> {
    let (key, rest) = path.split_first()?;
    let key = key_in(value, key)?;
    let mut entries: Vec<_> = value.entries().map(|(key, inner)| (key, inner.clone())).collect();
    let found = entries.iter().position(|(own, _)| *own == key);
    match (new, value) {
        _ if !rest.is_empty() => entries[found?].1 = edited(&entries[found?].1, rest, new)?,
        (None, _) => drop(entries.remove(found?)),
        (Some(new), Value::Array(items)) => {
            let at = found.or((key == items.len().into()).then_some(items.len()))?;
            entries.insert(at, (key, new.clone()));
        }
        (Some(new), Value::Set(_)) if *new == key => entries.push((key, new.clone())),
        (Some(new), Value::Object(_)) => entries.push((key, new.clone())),
        _ => return None,
    }
    Some(rebuilt(value, entries))
}
