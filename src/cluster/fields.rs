//! Who owns which field of a live object, read from its `managedFields`.

use std::time::SystemTime;

use serde_json::{Map, Value, json};

use crate::applier::Controller;
use crate::gatekeeper::Class;
use crate::krm::{helm, ownership};
use crate::live::{self, LAST_APPLIED, items, same, text};

/// The field manager of a deploy's applies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    /// kubectl's default, which alone can take over from kpt's client-side apply.
    Kubectl,
    /// Under any other name, a plain `helm upgrade` would meet a conflict.
    Helm,
    /// For the dry runs of a `diff`, which shows what that controller would make of each object.
    Controller(&'static dyn Controller),
}

impl From<Manager> for &'static str {
    fn from(manager: Manager) -> Self {
        match manager {
            Manager::Kubectl => "kubectl",
            Manager::Helm => "helm",
            Manager::Controller(controller) => controller.managers()[0],
        }
    }
}

/// For the writes that are no apply. The next apply adopts them.
pub const HELPER: &str = "gatefold";
/// The server's name for the owner of fields that had none.
const NO_ONE: &str = "before-first-apply";

fn entries(object: &Value) -> &[Value] {
    items(&object["metadata"]["managedFields"])
}

fn is_apply_of(manager: Manager, entry: &Value) -> bool {
    entry["manager"] == <&str>::from(manager)
        && entry["operation"] == "Apply"
        && entry["subresource"].is_null()
}

fn last_applied_field() -> String {
    format!("f:{LAST_APPLIED}")
}

/// Whether the entry stands for an earlier deploy: our own, or a client-side apply.
fn is_adoptable(manager: Manager, object: &Value, entry: &Value) -> bool {
    let annotations = &entry["fieldsV1"]["f:metadata"]["f:annotations"];
    let is_client_side =
        entry["operation"] == "Update" && !annotations[last_applied_field()].is_null();
    if let Manager::Controller(controller) = manager {
        let owner = text(&entry["manager"]);
        let is_its_own = controller.managers().contains(&owner);
        return entry["subresource"].is_null()
            && !is_apply_of(manager, entry)
            && (is_its_own || is_client_side);
    }
    if manager == Manager::Helm && is_apply_of(Manager::Kubectl, entry) {
        // The preflight lets policy join a release only when asked to.
        return live::annotation(object, helm::RELEASE_NAME).is_none();
    }
    let is_helm_3 = manager == Manager::Helm && entry["manager"] == <&str>::from(manager);
    // Replacing a constraint whose type has changed can make the server forget its owners.
    let is_forgotten =
        entry["manager"] == NO_ONE && live::LiveId::of(object).class() == Class::Constraint;
    entry["operation"] == "Update"
        && entry["subresource"].is_null()
        && (entry["manager"] == HELPER || is_helm_3 || is_forgotten || is_client_side)
}

pub fn is_adoptable_owner(manager: Manager, object: &Value, owner: &str) -> bool {
    entries(object)
        .iter()
        .any(|entry| entry["manager"] == owner && is_adoptable(manager, object, entry))
}

/// Whether this was ever applied as we apply.
pub fn was_applied(object: &Value) -> bool {
    entries(object).iter().any(|entry| is_apply_of(Manager::Kubectl, entry))
}

pub fn was_written_by(controller: &dyn Controller, object: &Value) -> bool {
    entries(object).iter().any(|entry| controller.managers().contains(&text(&entry["manager"])))
}

/// The `managedFields` in which our apply owns what earlier deploys set, as `kubectl apply
/// --server-side` arranges it. Without that, a field that leaves the package would stay live.
pub fn adopted(manager: Manager, object: &Value) -> Option<Value> {
    let (mut all, mut gained) = (entries(object).to_vec(), json!({}));
    for entry in all.iter_mut().filter(|entry| is_adoptable(manager, object, entry)) {
        let (owner, mut fields) = (text(&entry["manager"]).to_owned(), entry["fieldsV1"].take());
        for holder in ["f:annotations", "f:labels"] {
            let held = children(&fields["f:metadata"][holder]).map(|(key, _)| key.clone());
            let kept: Vec<_> = held.filter(|key| stays_theirs(&owner, key)).collect();
            for key in &kept {
                live::remove(&mut fields, &["f:metadata", holder, key]);
                live::set(entry, &["fieldsV1", "f:metadata", holder, key], json!({}));
                drop_if_bare(&mut fields, &["f:metadata", holder]);
                drop_if_bare(&mut fields, &["f:metadata"]);
            }
        }
        unite(&mut gained, &fields);
    }
    if gained.as_object().is_none_or(Map::is_empty) {
        return None;
    }
    all.retain(|entry| !entry["fieldsV1"].is_null());
    match all.iter_mut().find(|entry| is_apply_of(manager, entry)) {
        Some(ours) => unite(&mut ours["fieldsV1"], &gained),
        None => all.push(json!({
            "manager": <&str>::from(manager), "operation": "Apply", "apiVersion": object["apiVersion"],
            "fieldsType": "FieldsV1", "fieldsV1": gained,
        })),
    }
    Some(all.into())
}

/// Whether a label or an annotation is its owner's record, which our apply would remove if it were ours.
fn stays_theirs(owner: &str, field: &str) -> bool {
    let key = field.strip_prefix("f:").unwrap_or(field);
    match owner {
        HELPER | NO_ONE | "helm" => false,
        _ if owner.starts_with("kubectl") || owner == "kpt" => {
            key == LAST_APPLIED || ownership::is_mark(key)
        }
        _ => key == LAST_APPLIED || ownership::may_be_mark(key),
    }
}

/// The marks that a controller has set by a client-side apply, as the keys that lead to each.
pub fn marks_of_controllers(object: &Value) -> Vec<[&str; 3]> {
    let by_client = entries(object).iter().filter(|entry| entry["operation"] == "Update");
    let marks = by_client.flat_map(|entry| {
        ["annotations", "labels"].into_iter().flat_map(move |holder| {
            let held = children(&entry["fieldsV1"]["f:metadata"][format!("f:{holder}")]);
            let kept = held.filter(|(field, _)| stays_theirs(text(&entry["manager"]), field));
            kept.filter_map(move |(field, _)| Some(["metadata", holder, field.strip_prefix("f:")?]))
        })
    });
    marks.filter(|keys| keys[2] != LAST_APPLIED).collect()
}

/// When `spec` was last written, as far as the server has noted that.
pub fn last_write(object: &Value) -> Option<SystemTime> {
    let writes = entries(object).iter().filter(|entry| !entry["fieldsV1"]["f:spec"].is_null());
    writes.filter_map(|entry| humantime::parse_rfc3339(text(&entry["time"])).ok()).max()
}

fn drop_if_bare(fields: &mut Value, keys: &[&str]) {
    if keys
        .iter()
        .try_fold(&*fields, |at, key| at.get(*key))
        .is_some_and(|at| children(at).next().is_none())
    {
        live::remove(fields, keys);
    }
}

fn unite(into: &mut Value, more: &Value) {
    if !into.is_object() {
        *into = json!({});
    }
    for (key, inner) in more.as_object().into_iter().flatten() {
        unite(&mut into[key], inner);
    }
}

/// `.` stands for the node itself.
pub fn children(fields: &Value) -> impl Iterator<Item = (&String, &Value)> {
    fields.as_object().into_iter().flatten().filter(|(key, _)| *key != ".")
}

/// The fields that our own apply has set, or null.
pub fn applied(manager: Manager, object: &Value) -> &Value {
    let ours = entries(object).iter().find(|entry| is_apply_of(manager, entry));
    ours.map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

/// Whether applying `desired` would surely change nothing: we own just its fields, with its values.
pub fn is_unchanged(manager: Manager, desired: &Value, object: &Value) -> bool {
    let mut desired = desired.clone();
    for unowned in
        [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]]
    {
        live::remove(&mut desired, unowned);
    }
    let ours = entries(object).iter().find(|entry| is_apply_of(manager, entry));
    adopted(manager, object).is_none()
        && ours.is_some_and(|ours| agrees(&desired, object, &ours["fieldsV1"]))
}

fn agrees(desired: &Value, live: &Value, owned: &Value) -> bool {
    match desired {
        _ if children(owned).next().is_none() => same(desired, live),
        Value::Object(map) => {
            let is_wanted = |(key, _): (&String, _)| {
                key.strip_prefix("f:").is_some_and(|key| map.contains_key(key))
            };
            children(owned).all(is_wanted)
                && map.iter().all(|(key, value)| match &owned[format!("f:{key}")] {
                    Value::Null => {
                        key == "metadata" && value.as_object().is_some_and(Map::is_empty)
                    }
                    owned => agrees(value, &live[key], owned),
                })
        }
        Value::Array(wanted) => {
            // A list that merges by key or by value. What others added to it is theirs.
            let ours = items(live).iter().filter_map(|item| {
                children(owned).find(|(key, _)| selects(key, item)).map(|(_, owned)| (item, owned))
            });
            children(owned).count() == wanted.len()
                && ours.clone().count() == wanted.len()
                && wanted
                    .iter()
                    .zip(ours)
                    .all(|(wanted, (item, owned))| agrees(wanted, item, owned))
        }
        _ => false,
    }
}

pub fn selects(key: &str, item: &Value) -> bool {
    match key.split_once(':').map(|(sort, json)| (sort, serde_json::from_str(json))) {
        Some(("k", Ok(Value::Object(fields)))) => {
            fields.iter().all(|(name, value)| item[name] == *value)
        }
        Some(("v", Ok(value))) => value == *item,
        _ => false,
    }
}

/// Whether a dry run gave the object back as it is, owners included.
pub fn is_same_state(dry_run: &Value, object: &Value) -> bool {
    let [a, b] = [dry_run, object].map(|object| {
        let mut object = object.clone();
        // The server makes up an owner for an object that was applied with no field at all.
        let owners = entries(&object)
            .iter()
            .filter(|entry| entry["subresource"].is_null() && entry["manager"] != NO_ONE);
        let owners = owners.map(|entry| {
            (format!("{}{}", entry["manager"], entry["operation"]), entry["fieldsV1"].clone())
        });
        let owners: Value = owners.collect();
        live::set(&mut object, &["metadata", "managedFields"], owners);
        live::remove(&mut object, &["metadata", "resourceVersion"]);
        live::remove(&mut object, &["status"]);
        object
    });
    a == b
}

/// A field that someone else has set.
pub struct ForeignField<'v> {
    pub keys: Vec<&'v str>,
    pub owner: &'v str,
}

impl ForeignField<'_> {
    pub fn value_in<'o>(&self, object: &'o Value) -> &'o Value {
        live::at(object, &self.keys)
    }

    pub fn path(&self) -> String {
        format!(".{}", self.keys.join("."))
    }
}

/// A list counts as one field.
pub fn foreign(manager: Manager, object: &Value) -> Vec<ForeignField<'_>> {
    let is_foreign = |entry: &&Value| {
        entry["subresource"].is_null()
            && !is_apply_of(manager, entry)
            && !is_adoptable(manager, object, entry)
    };
    let mut found = Vec::new();
    for entry in entries(object).iter().filter(is_foreign) {
        let mut pending = vec![(Vec::new(), &entry["fieldsV1"])];
        while let Some((keys, fields)) = pending.pop() {
            let named =
                children(fields).filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, inner)));
            let before = pending.len();
            pending.extend(named.map(|(key, inner)| ([&keys[..], &[key]].concat(), inner)));
            if pending.len() == before && !keys.is_empty() {
                found.push(ForeignField { keys, owner: text(&entry["manager"]) });
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owned_by(manager: &str, operation: &str, fields: Value) -> Value {
        json!({"manager": manager, "operation": operation, "fieldsV1": fields})
    }

    fn live(spec: Value, entries: &[Value]) -> Value {
        json!({"apiVersion": "v1", "metadata": {"name": "a", "managedFields": entries}, "spec": spec})
    }

    #[test]
    fn only_what_is_surely_the_same_is_unchanged() {
        let fields = json!({"f:spec": {"f:whole": {}, "f:keyed": {
            "k:{\"name\":\"a\"}": {".": {}, "f:name": {}}, "k:{\"name\":\"b\"}": {".": {}, "f:name": {}, "f:x": {}},
        }}});
        let keyed = json!([{"name": "a", "default": 1}, {"name": "theirs"}, {"name": "b", "x": 1}]);
        let live = live(
            json!({"whole": [{"p": 1, "q": 2}], "keyed": keyed, "default": 1}),
            &[owned_by("kubectl", "Apply", fields)],
        );
        let verdict = |spec: Value| {
            is_unchanged(Manager::Kubectl, &json!({"metadata": {"name": "a"}, "spec": spec}), &live)
        };
        let (a, b, whole) =
            (json!({"name": "a"}), json!({"name": "b", "x": 1}), json!([{"p": 1, "q": 2}]));
        assert!(verdict(json!({"whole": whole, "keyed": [a, b]})));
        for changed in [
            json!({"keyed": [a, b]}),
            json!({"whole": [{"p": 1}], "keyed": [a, b]}),
            json!({"whole": whole, "keyed": [b, a]}),
            json!({"whole": whole, "keyed": [a]}),
            json!({"whole": whole, "keyed": [a, {"name": "b"}]}),
            json!({"whole": whole, "keyed": [a, b], "default": 1}),
        ] {
            assert!(!verdict(changed.clone()), "{changed}");
        }
    }

    #[test]
    fn a_client_side_apply_is_adopted_once_and_a_patch_never() {
        let annotation = json!({"f:annotations": {".": {}, last_applied_field(): {}}});
        let mut object = live(
            json!({"a": 1, "b": 2}),
            &[
                owned_by(
                    "kubectl-client-side-apply",
                    "Update",
                    json!({"f:metadata": annotation, "f:spec": {"f:a": {}}}),
                ),
                owned_by("kubectl-patch", "Update", json!({"f:spec": {"f:b": {}}})),
            ],
        );
        object["metadata"]["managedFields"] = adopted(Manager::Kubectl, &object).unwrap();
        assert_eq!(entries(&object)[2]["fieldsV1"], json!({"f:spec": {"f:a": {}}}));
        assert_eq!(adopted(Manager::Kubectl, &object), None);
        let foreign: Vec<_> = foreign(Manager::Kubectl, &object)
            .iter()
            .map(|field| (field.path(), field.owner))
            .collect();
        assert_eq!(foreign, [(".spec.b".to_owned(), "kubectl-patch")]);
    }
}
