//! A value as the API server stores it: with defaults, and without the nulls that it drops.

use foldhash::HashSet;
use serde_json::Value;

use super::keyword::field_name;
use super::model::Schema;
use crate::yaml::{Node, Path, Scalar, Trail};

pub struct Field<'a> {
    pub name: &'a str,
    /// The key as it is written.
    pub spelling: &'a str,
    pub value: Node<'a>,
}

/// What takes the place of `value`: itself, a default for a null, or nothing.
pub fn kept<'a>(value: Node<'a>, schema: Option<&Schema<'a>>) -> Option<Node<'a>> {
    match schema {
        Some(schema) if !schema.nullable && value.is_null() => schema.default,
        _ => Some(value),
    }
}

/// The fields of `map` once defaults are in. `dropped` hears of each null that goes.
pub fn fields<'a>(
    map: Node<'a>,
    schema: Option<&Schema<'a>>,
    mut dropped: impl FnMut(&'a str, Node<'a>),
) -> Vec<Field<'a>> {
    let entries = map.entries();
    let mut fields = Vec::with_capacity(entries.len());
    for (key, written) in entries {
        let (name, spelling) = (field_name(key), key.text().unwrap_or_default());
        let inner = if written.is_null() { schema.and_then(|of| of.field(name)) } else { None };
        match kept(written, inner) {
            Some(value) => fields.push(Field { name, spelling, value }),
            None => dropped(spelling, written),
        }
    }
    if let Some(schema) = schema.filter(|schema| !schema.defaulted.is_empty()) {
        let written: HashSet<_> = fields.iter().map(|field| field.name).collect();
        let defaulted = schema.defaulted.iter().filter_map(|&at| schema.properties.get_index(at));
        for (&name, inner) in defaulted.filter(|(name, _)| !written.contains(*name)) {
            fields.extend(inner.default.map(|value| Field { name, spelling: name, value }));
        }
    }
    fields
}

pub fn stored<'a>(value: Node<'a>, schema: Option<&Schema<'a>>) -> Value {
    match value.scalar() {
        // kubectl sends 1.0 as 1.
        Some(Scalar::Float(whole)) if whole.fract() == 0.0 && whole.abs() < 1e18 => {
            (whole as i64).into()
        }
        Some(scalar) => scalar.to_json(),
        None if value.is_seq() => {
            let each = schema.and_then(|schema| schema.items.as_deref());
            value.items().map(|item| stored(kept(item, each).unwrap_or(item), each)).collect()
        }
        None => {
            let inner = |name| schema.and_then(|schema| schema.field(name));
            let fields = fields(value, schema, |_, _| {}).into_iter();
            fields.map(|field| (field.name, stored(field.value, inner(field.name)))).collect()
        }
    }
}

/// The fields that the API server adds inside the items of a list, and their values.
pub fn defaults_in_lists<'a>(
    value: Node<'a>,
    schema: &Schema<'a>,
    at: &Trail<'_>,
) -> Vec<(Path, Value)> {
    let mut found = Vec::new();
    collect_defaults(value, schema, at, false, &mut found);
    found
}

fn collect_defaults<'a>(
    value: Node<'a>,
    schema: &Schema<'a>,
    at: &Trail<'_>,
    is_in_list: bool,
    found: &mut Vec<(Path, Value)>,
) {
    if let Some(each) = schema.items.as_deref() {
        value
            .items()
            .enumerate()
            .for_each(|(index, item)| collect_defaults(item, each, &at.index(index), true, found));
    }
    let all = if value.is_map() { fields(value, Some(schema), |_, _| {}) } else { Vec::new() };
    for Field { name, spelling, value: inner } in all {
        let (Some(of), at) = (schema.field(name), at.key(spelling)) else { continue };
        match value.get(spelling).filter(|written| !written.is_null() || inner.is_null()) {
            Some(_) => collect_defaults(inner, of, &at, is_in_list, found),
            None if is_in_list => found.push((at.to_path(), stored(inner, Some(of)))),
            None => {}
        }
    }
}
