//! Gatekeeper denies a constraint whose parameters break its template's schema.

use foldhash::HashMap;
use serde_json::Value;

use crate::finding::{Findings, listing};
use crate::gatekeeper::schema::{Schema, Type};
use crate::gatekeeper::{Class, Template};
use crate::rules::{Context, shown};
use crate::yaml::{Node, Trail};

const FIELD: [&str; 2] = ["spec", "parameters"];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut schemas = HashMap::default();
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        let parameters = constraint.node.dig(&FIELD).filter(|parameters| !parameters.is_null());
        let Some((parameters, owner)) = parameters.zip(cx.graph.template_of(ix)) else { continue };
        let template = Template(&cx.package[owner]);
        let mut report = |at: &Trail<'_>, problem: String, help: String| {
            let field = at.to_path();
            let message = format!("Gatekeeper will deny this constraint: {field} {problem}");
            out.error((ix, field), message, help).related = Some(owner);
        };
        let at = Trail::Start(&FIELD);
        match template.schema() {
            Some(node) => {
                let schema = schemas
                    .entry(owner)
                    .or_insert_with(|| Schema::read(node, template.has_legacy_schema()));
                check(parameters, schema, &at, &mut report);
            }
            None if template.has_legacy_schema() || parameters.is_empty() => {}
            None => {
                let help =
                    "remove the parameters, or describe them in the template's openAPIV3Schema";
                report(&at, "is set, but the template takes none".into(), help.into());
            }
        }
    }
}

fn check(
    value: Node<'_>,
    schema: &Schema<'_>,
    at: &Trail<'_>,
    report: &mut impl FnMut(&Trail<'_>, String, String),
) {
    let found = Type::of(value);
    if found.is_none() && schema.nullable {
        return;
    }
    if let Some(&wanted) =
        schema.types.first().filter(|_| !found.is_some_and(|found| schema.types.contains(&found)))
    {
        let found =
            found.map_or("null".to_owned(), |found| format!("the {found} {}", shown(value)));
        let help = match value.text().filter(|_| wanted == Type::String && !value.is_null()) {
            Some(text) => {
                format!("put it in quotes: Kubernetes does not read a plain {text} as a string")
            }
            None => format!("give it a value of type {wanted}"),
        };
        return report(at, format!("must be of type {wanted}, but is {found}"), help);
    }
    if !schema.choices.is_empty() && !is_among(&value.to_json(), &schema.choices) {
        report(
            at,
            format!("cannot be {}", shown(value)),
            format!("use {}", listing(&schema.choices, "or")),
        );
    }
    match (found, &schema.rest) {
        (Some(Type::Array), Some(each)) => {
            value
                .items()
                .enumerate()
                .for_each(|(index, item)| check(item, each, &at.index(index), report));
        }
        (Some(Type::Object), _) => check_fields(value, schema, at, report),
        _ => {}
    }
}

fn is_among(value: &Value, choices: &[Value]) -> bool {
    choices
        .iter()
        .any(|choice| choice == value || (value.is_number() && choice.as_f64() == value.as_f64()))
}

fn check_fields(
    map: Node<'_>,
    schema: &Schema<'_>,
    at: &Trail<'_>,
    report: &mut impl FnMut(&Trail<'_>, String, String),
) {
    for (key, value) in map.entries() {
        let name = key.text().unwrap_or_default();
        match schema.properties.get(name).or(schema.rest.as_deref()) {
            // The API server drops a null field before anything checks it.
            Some(_) if value.is_null() => {}
            Some(inner) => check(value, inner, &at.key(name), report),
            None if schema.refuses_unknown => {
                let help = match schema.properties.len() {
                    0 => "remove it, or add it to the template's schema".to_owned(),
                    _ => {
                        format!("the schema has {} here", listing(schema.properties.keys(), "and"))
                    }
                };
                report(&at.key(name), "is not in the template's schema".into(), help);
            }
            None => {}
        }
    }
    for &name in &schema.required {
        let (value, inner) = (map.get(name), schema.properties.get(name));
        let is_set =
            value.is_some_and(|value| !value.is_null() || inner.is_none_or(|inner| inner.nullable));
        if !is_set && !inner.is_some_and(|inner| inner.has_default) {
            report(at, format!("lacks the required field {name:?}"), format!("add {name:?}"));
        }
    }
}
