//! The `spec` of Gatekeeper's kinds as the cluster stores it, and what it says.

use serde_json::Value;

use crate::gatekeeper::{Class, Template};
use crate::krm::Object;
use crate::live::{self, LiveId, items, same, text};
use crate::schema::stored;
use crate::yaml::Tree;

const LEGACY_FLAG: [&str; 4] = ["crd", "spec", "validation", "legacySchema"];

/// The defaults in the `spec` of Gatekeeper's kinds.
const DEFAULTS: [(&[&str], &str); 4] = [
    (&["enforcementAction"], "deny"),
    (&["parameters", "operation"], "merge"),
    (&["parameters", "assign", "externalData", "dataSource"], "ValueAtLocation"),
    (&["parameters", "assign", "externalData", "failurePolicy"], "Fail"),
];

pub fn is_same_template(a: &Value, b: &Value) -> bool {
    is_same_template_spec((a, &a["spec"]), (b, &b["spec"]))
}

/// Each side is a template, for its version, and a `spec`.
pub(super) fn is_same_template_spec(a: (&Value, &Value), b: (&Value, &Value)) -> bool {
    if !same(&a.1["targets"], &b.1["targets"]) {
        return false;
    } else if a.0["apiVersion"] == b.0["apiVersion"] && same(&a.1["crd"], &b.1["crd"]) {
        return true;
    }
    let [a, b] = [a, b].map(|(template, spec)| {
        let flag = live::at(spec, &LEGACY_FLAG).as_bool();
        let mut definition = serde_json::json!({"crd": spec["crd"]});
        live::set(&mut definition, &LEGACY_FLAG, flag.unwrap_or(live::is_legacy(template)));
        definition
    });
    same(&a, &b)
}

pub fn is_same_schema(a: &Value, b: &Value) -> bool {
    same(live::at(a, &Template::SCHEMA_FIELD), live::at(b, &Template::SCHEMA_FIELD))
        && live::is_legacy(a) == live::is_legacy(b)
}

/// Whether Gatekeeper may have made an admission policy of this template.
pub fn has_cel(template: &Value) -> bool {
    let targets = items(&template["spec"]["targets"]).iter();
    targets
        .flat_map(|target| items(&target["code"]))
        .any(|code| code["engine"] == "K8sNativeValidation")
}

/// Whether the word is anywhere in its code. No engine decides this, since none may hold up a deploy.
pub fn may_read_inventory(template: &Value) -> bool {
    code_of(template).any(|code| code.contains("inventory"))
}

/// Whether `word` stands by itself somewhere in a template's code.
pub(super) fn mentions(template: &Value, word: &str) -> bool {
    let is_part = |sign: Option<char>| sign.is_some_and(|it| it.is_alphanumeric() || it == '_');
    code_of(template).any(|code| {
        code.match_indices(word).any(|(at, _)| {
            !is_part(code[..at].chars().next_back())
                && !is_part(code[at + word.len()..].chars().next())
        })
    })
}

pub(super) fn code_of(template: &Value) -> impl Iterator<Item = &str> {
    leaves(&template["spec"]["targets"]).filter_map(Value::as_str)
}

/// All below `value` that is neither a list nor a mapping.
pub(super) fn leaves(value: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Value::Array(all) => pending.extend(all),
                Value::Object(all) => pending.extend(all.values()),
                leaf => return Some(leaf),
            }
        }
    })
}

/// The `spec` of `desired` with its defaults, where it replaces `live`. `template` is a constraint's.
pub fn as_stored(live: &Value, desired: &Value, template: Option<&Value>) -> Value {
    let (class, mut spec) = (LiveId::of(desired).class(), desired["spec"].clone());
    let is_set = |object: &Value, keys: &[&str]| !live::at(object, keys).is_null();
    if class == Class::Template {
        if is_same_template(live, desired) {
            return live["spec"].clone();
        } else if !is_set(&spec, &LEGACY_FLAG) && is_set(&live["spec"], &LEGACY_FLAG) {
            live::set(&mut spec, &LEGACY_FLAG, !text(&desired["apiVersion"]).ends_with("/v1"));
        }
    }
    for (keys, default) in DEFAULTS {
        let (parent, is_parameter) = (&keys[..keys.len() - 1], keys[0] == "parameters");
        let applies = class == if is_parameter { Class::Mutator } else { Class::Constraint };
        if applies && is_set(&spec, parent) && !is_set(&spec, keys) && is_set(&live["spec"], keys) {
            live::set(&mut spec, keys, default);
        }
    }
    let filled = template.and_then(|template| with_defaults(&spec["parameters"], template));
    if let Some(parameters) = filled.filter(|filled| !same(filled, &spec["parameters"])) {
        live::set(&mut spec, &["parameters"], parameters);
    }
    spec
}

fn with_defaults(parameters: &Value, template: &Value) -> Option<Value> {
    let (parameters, template) = (Tree::of_json(parameters).ok()?, Tree::of_json(template).ok()?);
    let template = Object::detached(template.document(0).root());
    let schema = Template(&template).parameters()?;
    let given = Some(parameters.document(0).root()).filter(|given| !given.is_null());
    Some(stored(given.or(schema.default)?, Some(&schema)))
}
