//! A temporary policy that makes Gatekeeper say how much it has synced, which no status shows.
//!
//! It denies one request only, a dry run of a template with the probe's own name, and the denial
//! holds the counts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::trial::RunId;
use crate::gatekeeper::TEMPLATE;
use crate::gatekeeper::code::Target;
use crate::live::{ApiKind, LiveId};

const CODE: &str = r#"package probe
violation[{"msg": msg}] {
  wanted := input.parameters.kinds[_]
  inside := [1 | data.inventory.namespace[_][wanted.apiVersion][wanted.kind][_]]
  outside := [1 | data.inventory.cluster[wanted.apiVersion][wanted.kind][_]]
  msg := sprintf("synced(%v %v)=%v;", [wanted.apiVersion, wanted.kind, count(inside) + count(outside)])
}
"#;

fn kind(run: &RunId) -> String {
    run.kind_for("SyncProbe")
}

fn asking_kind(run: &RunId) -> String {
    run.kind_for("SyncQuestion")
}

pub fn template_id(run: &RunId) -> LiveId {
    LiveId::template(&kind(run))
}

pub fn constraint_id(run: &RunId) -> LiveId {
    ApiKind::constraints(&kind(run)).named(None, &kind(run).to_lowercase())
}

fn plain_template(kind: &str) -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": ApiKind::templates().api_version, "kind": TEMPLATE.kind,
        "metadata": {"name": kind.to_lowercase()},
        "spec": {
            "crd": {"spec": {"names": {"kind": kind}, "validation": {"openAPIV3Schema": schema}}},
            "targets": [{"target": Target::NAME, "rego": CODE}],
        },
    })
}

/// `reader` is a kind that needs the data. It tells a later run whose probe this is.
pub(super) fn template(run: &RunId, reader: &str) -> Value {
    run.marked(&plain_template(&kind(run)), &template_id(run).name, reader)
}

pub(super) fn constraint(run: &RunId, kinds: &BTreeSet<ApiKind>) -> Value {
    let id = constraint_id(run);
    let kinds = kinds.iter().map(|each| json!({"apiVersion": each.api_version, "kind": each.kind}));
    let constraint = json!({"apiVersion": id.kind.api_version, "kind": id.kind.kind, "spec": {
        "match": {
            "kinds": [{"apiGroups": [TEMPLATE.group], "kinds": [TEMPLATE.kind]}],
            "name": asking_kind(run).to_lowercase(),
        },
        "parameters": {"kinds": kinds.collect::<Value>()},
    }});
    run.marked(&constraint, &id.name, &id.name)
}

/// The object whose dry run the probe denies.
pub fn question(run: &RunId) -> Value {
    plain_template(&asking_kind(run))
}

/// A template that Gatekeeper's webhook refuses whenever it answers: its name does not fit its kind.
pub fn misnamed_template() -> Value {
    let mut template = plain_template("GatefoldProbe");
    template["metadata"]["name"] = "gatefold-misnamed".into();
    template
}

/// How many objects of `kind` a denial of [`question`] says there are.
pub fn count_in(denial: &str, kind: &ApiKind) -> Option<usize> {
    let (_, rest) = denial.split_once(&format!("synced({} {})=", kind.api_version, kind.kind))?;
    rest.split_once(';')?.0.parse().ok()
}
