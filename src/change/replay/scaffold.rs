//! The versions of an object that stand between its old and its new one, for a commit or two.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::change::compatibility::is_taken_by;
use crate::change::revision::{Declared, Revision};
use crate::change::settings::{has_same_effect, widened};
use crate::finding::listing;
use crate::gatekeeper::Template;
use crate::krm::annotations;
use crate::krm::flux::{DISABLED, PRUNE};
use crate::live::{self, LiveId};

/// A version that neither revision has, and the words for making it.
#[derive(Clone)]
pub struct Draft {
    pub id: LiveId,
    pub version: Rc<Declared>,
    pub how: String,
    /// How to get from it to the new version, where "update" would say too little.
    pub then: Option<String>,
}

impl Draft {
    fn new(id: LiveId, object: Value, like: &Declared, how: String) -> Self {
        Self { id, version: Rc::new(Declared::new(object, like.turn)), how, then: None }
    }

    pub fn unpruned(id: &LiveId, old: &Declared) -> Self {
        let mut object = old.object.clone();
        live::set(&mut object, &["metadata", "annotations", PRUNE], DISABLED);
        let how = format!("annotate {id} with `{PRUNE}: {DISABLED}`, and leave it where it is");
        Self { then: Some(format!("move {id}")), ..Self::new(id.clone(), object, old, how) }
    }

    /// A Config or a SyncSet for both policies. `None` if the new version is that already.
    pub fn setting(id: &LiveId, old: &Declared, new: &Declared) -> Option<Self> {
        let spec = widened(id, old.spec(), new.spec(), true)
            .filter(|it| !has_same_effect(id, it, new.spec()))?;
        if has_same_effect(id, &spec, old.spec()) {
            return Some(Self::new(id.clone(), old.object.clone(), old, String::new()));
        }
        let mut object = new.object.clone();
        live::set(&mut object, &["spec"], spec);
        Some(Self::new(
            id.clone(),
            object,
            new,
            format!("update {id}, but keep all that it syncs and exempts now"),
        ))
    }

    /// The new version under another name, and for a constraint perhaps under another `kind`.
    pub fn copy(id: &LiveId, new: &Declared, kind: &str, taken: [&Revision; 2]) -> Self {
        let mut kind_of_copy = id.kind.clone();
        kind.clone_into(&mut kind_of_copy.kind);
        let name = free(&id.name, "-next", |name| is_taken(&kind_of_copy.named(None, name), taken));
        let mut object = new.object.clone();
        live::set(&mut object, &["kind"], kind);
        live::set(&mut object, &["metadata", "name"], &*name);
        live::remove(&mut object, &["metadata", "annotations", annotations::DEPENDS_ON]);
        let copy = kind_of_copy.named(None, &name);
        let how = format!("add a copy of the new {id} as {copy}");
        // Nothing depends on it, so it is synced as late as its like.
        let alike = taken.iter().flat_map(|side| side.of_class(id.class())).map(|(_, it)| it);
        Self::new(copy, object, alike.max_by_key(|it| it.turn).map_or(new, |it| it), how)
    }

    pub fn template_copy(id: &LiveId, new: &Declared, taken: [&Revision; 2]) -> Self {
        let kind = free(live::defined_kind(&new.object), "Next", |kind| {
            is_taken(&LiveId::template(kind), taken)
        });
        let (copy, mut object) = (LiveId::template(&kind), new.object.clone());
        live::set(&mut object, &["metadata"], json!({"name": copy.name}));
        live::set(&mut object, &["spec", "crd", "spec", "names"], json!({"kind": kind}));
        let how = format!("add a copy of the new {id} as {copy}, with the kind {kind}");
        Self::new(copy, object, new, how)
    }
}

fn is_taken(id: &LiveId, revisions: [&Revision; 2]) -> bool {
    revisions.iter().any(|revision| revision.get(id).is_some())
}

fn free(name: &str, suffix: &str, is_taken: impl Fn(&str) -> bool) -> String {
    // With the suffix and a number, that is within Gatekeeper's limits for a kind and a name.
    let start: String = name.chars().take(52).collect();
    let numbers = [String::new()].into_iter().chain((2..100).map(|number| number.to_string()));
    numbers
        .map(|number| format!("{start}{suffix}{number}"))
        .find(|name| !is_taken(name))
        .unwrap_or_default()
}

/// A way from one template to another on which each constraint has the parameters of both.
pub struct Bridge {
    /// The old code, and then the new, under a schema that has the fields of both.
    pub templates: [Draft; 2],
    pub constraints: Vec<Draft>,
}

impl Bridge {
    /// `None` where no schema takes both versions of each constraint.
    pub fn new(id: &LiveId, from: &Revision, to: &Revision) -> Option<Self> {
        let (old, new) = (from.get(id)?, to.get(id)?);
        let [before, after] = [old, new].map(|it| live::at(&it.object, &Template::SCHEMA_FIELD));
        let draft = |code: &Declared, own: &Value, other: &Value| {
            let (mut schema, mut added) = (own.clone(), Vec::new());
            add_properties(&mut schema, other, "", &mut added);
            let mut object = code.object.clone();
            live::set(&mut object, &Template::SCHEMA_FIELD, schema);
            (Draft::new(id.clone(), object, code, String::new()), listing(added, "and"))
        };
        let ((mut first, coming), (mut second, going)) =
            (draft(old, before, after), draft(new, after, before));
        first.how = match &*coming {
            "" => format!("make the parameters of {id} optional where its new version does"),
            _ => format!("add {coming} to the schema of {id}, as optional, and keep its old code"),
        };
        second.how = match &*going {
            "" => format!("give {id} its new code"),
            _ => format!("give {id} its new code, and keep {going} in its schema, as optional"),
        };
        second.then =
            (!going.is_empty()).then(|| format!("remove {going} from the schema of {id}"));
        let mut constraints = Vec::new();
        for (constraint, was) in from.constraints_of(id) {
            let Some(next) = to.get(constraint) else { continue };
            let (mut parameters, mut added) = (was.spec()["parameters"].clone(), Vec::new());
            add_values(&mut parameters, &next.spec()["parameters"], "", &mut added);
            let mut object = was.object.clone();
            live::set(&mut object, &["spec", "parameters"], parameters);
            if ![&first, &second].iter().all(|it| is_taken_by(&it.version.object, &object)) {
                return None;
            }
            let how = format!(
                "set {} in {constraint}, beside its old parameters",
                listing(&added, "and")
            );
            constraints.extend(
                (!added.is_empty()).then(|| Draft::new(constraint.clone(), object, was, how)),
            );
        }
        Some(Self { templates: [first, second], constraints })
    }
}

fn add_properties(schema: &mut Value, other: &Value, at: &str, added: &mut Vec<String>) {
    if schema.is_null() {
        *schema = json!({"type": "object"});
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| live::items(&other["required"]).contains(name));
    }
    if let Some(items) = schema.get_mut("items").filter(|_| other["items"].is_object()) {
        add_properties(items, &other["items"], at, added);
    }
    for (key, property) in other["properties"].as_object().into_iter().flatten() {
        match schema.get_mut("properties").and_then(|all| all.get_mut(key)) {
            Some(own) => add_properties(own, property, &format!("{at}{key}."), added),
            None => {
                live::set(schema, &["properties", key], property.clone());
                added.push(format!("{at}{key}"));
            }
        }
    }
}

fn add_values(own: &mut Value, other: &Value, at: &str, added: &mut Vec<String>) {
    match (own, other) {
        (Value::Array(own), Value::Array(other)) if own.len() == other.len() => {
            own.iter_mut().zip(other).for_each(|(own, other)| add_values(own, other, at, added));
        }
        (own @ (Value::Object(_) | Value::Null), Value::Object(other)) => {
            for (key, value) in other.iter().filter(|(_, value)| !value.is_null()) {
                let name = format!("{at}{key}");
                match own.get_mut(key).filter(|it| !it.is_null()) {
                    Some(own) => add_values(own, value, &format!("{name}."), added),
                    None => {
                        live::set(own, &[key], value.clone());
                        added.extend((!added.contains(&name)).then_some(name));
                    }
                }
            }
        }
        _ => {}
    }
}
