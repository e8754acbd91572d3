//! Under server-side apply, Argo CD compares most lists whole, so a default inside an item is drift.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::krm::{GroupKind, Object, ObjectIx, builtin};
use crate::rules::{Context, remove_value};
use crate::schema::{self, Dialect, Problem, Schema};
use crate::yaml::{Edit, Path, Pattern, Trail};

const STATEFUL_SET: GroupKind<'static> = GroupKind::new("apps", "StatefulSet");
const PARAMETERS: [&str; 2] = ["spec", "parameters"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if !cx.config.schema_defaults {
        return;
    }
    let mut schemas = HashMap::default();
    for (ix, object) in cx.graph.deployed().filter(|(_, object)| !has_gateway_defaults(object)) {
        let start: &[_] =
            if cx.graph.class(ix) == Some(Class::Constraint) { &PARAMETERS } else { &[] };
        let schema = schemas
            .entry((object.api_version, object.kind()))
            .or_insert_with(|| own_schema(cx, ix));
        let custom = schema
            .as_ref()
            .zip(object.node.dig(start))
            .map(|(schema, node)| schema::defaults_in_lists(node, schema, &Trail::Start(start)));
        for (field, value) in custom.unwrap_or_else(|| built_in_defaults(object)) {
            let message = format!("change {field} from unset to its default, {value}");
            out.edit(ix, field.clone(), message, [Edit::set(field, value)]);
        }
    }
    for breach in cx
        .conformance()
        .breaches
        .iter()
        .filter(|breach| matches!(breach.violation.problem, Problem::Null))
    {
        let (ix, field) = (breach.object, &breach.violation.at);
        if cx.graph.class(ix) == Some(Class::Constraint)
            && field.to_pointer().starts_with("/spec/")
            && field.last_key().is_some()
        {
            remove_value(
                out,
                ix,
                field.clone(),
                breach.violation.value,
                "the API server does not keep it",
            );
        }
    }
}

/// `gateway-defaults` writes these out, with or without their CRDs.
fn has_gateway_defaults(object: &Object<'_>) -> bool {
    object.group() == "gateway.networking.k8s.io"
        && (object.kind() == "Gateway" || object.kind().ends_with("Route"))
}

/// That of a constraint's parameters, or of a whole custom resource.
fn own_schema<'a>(cx: &Context<'a>, ix: ObjectIx) -> Option<Schema<'a>> {
    let object = &cx.package[ix];
    if cx.graph.class(ix) == Some(Class::Constraint) {
        return Template(&cx.package[cx.graph.template_of(ix)?]).parameters();
    }
    let mut versions =
        cx.package[cx.graph.crd(object.group_kind)?].node.items_at(&["spec", "versions"]);
    let version = versions.find(|version| version.text_at(&["name"]) == Some(object.version()))?;
    Some(Schema::read(version.dig(&["schema", "openAPIV3Schema"])?, Dialect::Structural))
}

fn built_in_defaults(object: &Object<'_>) -> Vec<(Path, Value)> {
    let quantities = builtin::quantity_fields(object.group_kind).iter();
    let selectors = quantities.filter_map(|(Pattern(field), _)| field.strip_suffix(".divisor"));
    let mut defaults: Vec<_> =
        selectors.map(|selector| (selector, "divisor", json!("0"))).collect();
    if object.group_kind == STATEFUL_SET {
        let claims = "spec.volumeClaimTemplates.[]";
        defaults.extend([
            (claims, "apiVersion", json!("v1")),
            (claims, "kind", json!("PersistentVolumeClaim")),
        ]);
    }
    let unset = defaults.into_iter().flat_map(|(parents, key, value)| {
        let parents = Pattern(parents).find(object.node).into_iter();
        let lacking = parents.filter(move |(_, parent)| {
            parent.is_map() && parent.get(key).is_none_or(|old| old.is_null())
        });
        lacking.map(move |(parent, _)| (parent.key(key), value.clone()))
    });
    unset.collect()
}
