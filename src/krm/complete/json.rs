//! Edits that do nothing where a value has the wrong shape.

use serde_json::Value;

/// Gives `object` the field, unless it has it.
pub fn fill(object: &mut Value, key: &str, default: impl Into<Value>) {
    if let Value::Object(fields) = object
        && !fields.contains_key(key)
    {
        fields.insert(key.to_owned(), default.into());
    }
}

pub fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    if let Value::Object(fields) = object {
        fields.insert(key.to_owned(), value.into());
    }
}

pub fn remove(object: &mut Value, key: &str) {
    if let Value::Object(fields) = object {
        fields.shift_remove(key);
    }
}

/// Edits the mapping at `keys`, and makes what is missing on the way.
pub fn within(object: &mut Value, keys: &[&str], edit: impl FnOnce(&mut Value)) {
    let Some((first, rest)) = keys.split_first() else { return edit(object) };
    fill(object, first, serde_json::Map::new());
    if let Some(inner) = object.get_mut(first) {
        within(inner, rest, edit);
    }
}

pub fn push(object: &mut Value, key: &str, item: Value) {
    fill(object, key, Vec::<Value>::new());
    if let Some(Value::Array(all)) = object.get_mut(key) {
        all.push(item);
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn items_mut<'v>(object: &'v mut Value, key: &str) -> &'v mut [Value] {
    object.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

pub fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
