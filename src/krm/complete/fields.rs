//! The types of the kinds that are completed: `builtin` has their fields, and `defaults.yaml` what
//! the API server makes of them.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::{Map, Value};

use crate::krm::builtin::{self, Field};
use crate::yaml::Tree;

/// What a field holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// A scalar, or a list or a mapping of scalars.
    Plain,
    Quantity,
    /// A mapping of quantities.
    Quantities,
    One(&'static str),
    List(&'static str),
}

#[derive(Default)]
pub struct Type {
    pub fields: HashMap<&'static str, Holds>,
    pub defaults: Map<String, Value>,
    /// Where `false` or 0 counts as not given. Elsewhere it is kept.
    pub no_zero: Vec<Value>,
    /// Where the empty string is kept. Elsewhere it counts as not given.
    pub may_be_empty: Vec<Value>,
}

/// Each apiVersion, the start of its types' names, and its kinds.
const COMPLETED: [(&str, &str, &str); 5] = [
    ("apps/v1", "apps.v1.", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("batch/v1", "batch.v1.", "CronJob Job"),
    ("networking.k8s.io/v1", "networking.v1.", "Ingress NetworkPolicy"),
    ("rbac.authorization.k8s.io/v1", "rbac.v1.", "ClusterRoleBinding RoleBinding"),
    (
        "v1",
        "core.v1.",
        "LimitRange Namespace PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service",
    ),
];

/// By the last part of its name, which no two of them share.
pub fn named(name: &str) -> Option<&'static Type> {
    static TYPES: LazyLock<HashMap<&str, Type>> = LazyLock::new(|| {
        let habits = Tree::parse(include_str!("defaults.yaml").to_owned());
        let habits = habits.map(|tree| tree.document(0).root().to_json()).unwrap_or_default();
        let is_a_kind = |name: &str| {
            let is_in = |(_, start, kinds): (_, _, &str)| {
                name.strip_prefix::<&str>(start)
                    .is_some_and(|own| kinds.split(' ').any(|it| it == own))
            };
            COMPLETED.into_iter().any(is_in)
        };
        let mut pending: Vec<_> =
            builtin::types().map(|it| it.1).filter(|it| is_a_kind(it)).collect();
        let mut types = HashMap::default();
        while let Some(whole) = pending.pop() {
            let name = last_part(whole);
            let Some(own) = builtin::fields_of(whole).filter(|_| !types.contains_key(name)) else {
                continue;
            };
            let entered = own.iter().filter(|it| it.name != "status");
            pending.extend(entered.map(|it| it.of_type.trim_start_matches("[]")));
            let of_kinds = ["apiVersion", "kind"].into_iter().filter(|_| is_a_kind(whole));
            let list = |key| habits[name][key].as_array().cloned().unwrap_or_default();
            let read = Type {
                fields: own
                    .iter()
                    .map(|it| (it.name, holds(it)))
                    .chain(of_kinds.map(|it| (it, Holds::Plain)))
                    .collect(),
                defaults: habits[name]["defaults"].as_object().cloned().unwrap_or_default(),
                no_zero: list("noZero"),
                may_be_empty: list("mayBeEmpty"),
            };
            types.insert(name, read);
        }
        types
    });
    TYPES.get(name)
}

fn last_part(type_name: &'static str) -> &'static str {
    type_name.rsplit('.').next().unwrap_or_default()
}

/// A status is not entered.
fn holds(field: &Field) -> Holds {
    match field.of_type {
        "quantity" => Holds::Quantity,
        "{}quantity" => Holds::Quantities,
        written if field.name == "status" || !written.contains('.') => Holds::Plain,
        written if written.starts_with("[]") => Holds::List(last_part(written)),
        written => Holds::One(last_part(written)),
    }
}

pub fn is_completed(api_version: &str, kind: &str) -> bool {
    COMPLETED
        .iter()
        .any(|(own, _, kinds)| *own == api_version && kinds.split(' ').any(|it| it == kind))
}

/// The object's kind, if it is one that is completed.
pub fn kind_of(object: &Value) -> Option<String> {
    let (kind, api_version) = (object["kind"].as_str()?, object["apiVersion"].as_str()?);
    is_completed(api_version, kind).then(|| kind.to_owned())
}

#[cfg(test)]
mod tests {
    use crate::yaml::Tree;

    #[test]
    fn every_default_is_of_a_field_that_exists() {
        let tree = Tree::parse(include_str!("defaults.yaml").to_owned()).unwrap();
        for name in tree.document(0).root().to_json().as_object().unwrap().keys() {
            let known = super::named(name).unwrap_or_else(|| panic!("{name}"));
            let listed =
                known.no_zero.iter().chain(&known.may_be_empty).map(|it| it.as_str().unwrap());
            for field in listed.chain(known.defaults.keys().map(String::as_str)) {
                assert!(known.fields.contains_key(field), "{name}.{field}");
            }
        }
    }
}
