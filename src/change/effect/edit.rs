//! The fields in which a mutated object differs from what it was.

use std::fmt::Write;

use serde_json::Value;

use crate::live::{items, same};

#[derive(Clone, PartialEq)]
enum Segment {
    Field(String),
    /// With the item's name, if it has one.
    Item(usize, Option<String>),
}

#[derive(Clone, PartialEq)]
pub struct Edit {
    path: Vec<Segment>,
    /// Null where there is nothing.
    pub old: Value,
    pub new: Value,
}

impl Edit {
    pub fn all(old: &Value, new: &Value) -> Vec<Self> {
        let mut edits = Vec::new();
        collect(old, new, &mut Vec::new(), &mut edits);
        edits
    }

    /// The value at its place in another version of the object.
    pub fn value_in<'v>(&self, object: &'v Value) -> &'v Value {
        self.path.iter().fold(object, |at, segment| match segment {
            Segment::Field(name) => &at[name],
            Segment::Item(index, _) => &at[*index],
        })
    }

    /// Whether it is at or below `field`, which leaves out the items of lists.
    pub fn is_within(&self, field: &str) -> bool {
        let mut own = self.path.iter().filter_map(|segment| match segment {
            Segment::Field(name) => Some(name.as_str()),
            Segment::Item(..) => None,
        });
        field.split('.').all(|name| own.next() == Some(name))
    }

    /// Whether it puts one more item on a list.
    pub fn appends(&self) -> bool {
        self.old.is_null() && matches!(self.path.last(), Some(Segment::Item(..)))
    }

    /// Much as a mutator's `location` has it.
    pub fn location(&self) -> String {
        let mut text = String::new();
        for segment in &self.path[..self.path.len() - usize::from(self.appends())] {
            let _ = match segment {
                Segment::Field(name) if name.contains(['.', '/']) => write!(text, ".{name:?}"),
                Segment::Field(name) => write!(text, ".{name}"),
                Segment::Item(_, Some(name)) => write!(text, "[name: {name}]"),
                Segment::Item(index, None) => write!(text, "[{index}]"),
            };
        }
        text.trim_start_matches('.').to_owned()
    }

    pub fn describe(&self, shows_values: bool) -> String {
        let (Self { old, new, .. }, location) = (self, self.location());
        match () {
            () if new.is_null() => format!("removes {location}"),
            () if !shows_values => format!("sets {location}"),
            () if self.appends() => format!("adds {new} to {location}"),
            () if old.is_null() => format!("sets {location} to {new}"),
            () => format!("changes {location} from {old} to {new}"),
        }
    }
}

fn collect(old: &Value, new: &Value, path: &mut Vec<Segment>, edits: &mut Vec<Edit>) {
    if same(old, new) {
        return;
    }
    // A new item is one edit, and a new mapping is one for each of its fields.
    let is_made = old.is_null() && !matches!(path.last(), Some(Segment::Item(..)));
    let inner: Vec<_> = match new {
        Value::Object(fields) if old.is_object() || (is_made && !fields.is_empty()) => {
            let gone = old.as_object().into_iter().flat_map(|all| all.keys());
            let keys = fields.keys().chain(gone.filter(|key| !fields.contains_key(*key)));
            keys.map(|key| (Segment::Field(key.clone()), &old[key], &new[key])).collect()
        }
        Value::Array(all)
            if (old.is_array() || (is_made && !all.is_empty()))
                && all.len() >= items(old).len() =>
        {
            let name = |item: &Value| item["name"].as_str().map(str::to_owned);
            let all = all.iter().enumerate();
            all.map(|(at, item)| (Segment::Item(at, name(item)), &old[at], item)).collect()
        }
        _ => return edits.push(Edit { path: path.clone(), old: old.clone(), new: new.clone() }),
    };
    for (segment, old, new) in inner {
        path.push(segment);
        collect(old, new, path, edits);
        path.pop();
    }
}
