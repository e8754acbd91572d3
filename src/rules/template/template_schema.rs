//! A schema that is not a legacy one must be structural: every part says what type it is.

use strum::IntoEnumIterator;

use crate::finding::{Findings, listing};
use crate::gatekeeper::schema::{INT_OR_STRING, PRESERVE_UNKNOWN_FIELDS, Type, has_flag};
use crate::gatekeeper::{Class, Template};
use crate::rules::{Context, shown};
use crate::yaml::{Node, Trail};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.of_class(Class::Template) {
        let template = Template(object);
        let Some(schema) = template.schema().filter(|_| !template.has_legacy_schema()) else {
            continue;
        };
        check(schema, &Trail::Start(&Template::SCHEMA_FIELD), &mut |at, problem, help| {
            let message = format!(
                "Gatekeeper will refuse this template: its schema is not structural, because {problem}"
            );
            out.error((ix, at.to_path()), message, help);
        });
    }
}

fn check(schema: Node<'_>, at: &Trail<'_>, report: &mut impl FnMut(&Trail<'_>, String, String)) {
    if !schema.is_map() && !schema.is_null() {
        let example =
            schema.as_str().filter(|name| name.parse::<Type>().is_ok()).unwrap_or("string");
        let problem = format!("{} stands where a schema belongs", shown(schema));
        return report(at, problem, format!("write a mapping, such as `{{type: {example}}}`"));
    }
    let field = |key| schema.get(key).filter(|value| !value.is_null());
    let types = || listing(Type::iter(), "or");
    match field("type")
        .filter(|name| !name.is_empty())
        .map(|name| (name, name.as_str().and_then(|name| name.parse().ok())))
    {
        None if has_flag(schema, INT_OR_STRING) || has_flag(schema, PRESERVE_UNKNOWN_FIELDS) => {}
        None => report(at, "this part has no type".into(), format!("add `type:` with {}", types())),
        Some((name, None)) => report(
            &at.key("type"),
            format!("{} is not a type", shown(name)),
            format!("use {}", types()),
        ),
        Some((_, Some(Type::Array))) if field("items").is_none() => {
            report(
                at,
                "this array has no items".into(),
                "add `items:` with the schema of one item".into(),
            );
        }
        Some(_) => {}
    }
    if let Some(items) = field("items") {
        check(items, &at.key("items"), report);
    }
    if let Some(properties) = field("properties") {
        let at = at.key("properties");
        if !properties.is_map() {
            report(
                &at,
                "properties is not a mapping".into(),
                "write each property as `name: {type: string}`".into(),
            );
        }
        for (name, property) in properties.entries() {
            check(property, &at.key(name.text().unwrap_or_default()), report);
        }
    }
    if let Some(rest) = field("additionalProperties") {
        let at = at.key("additionalProperties");
        if field("properties").is_some_and(|named| !named.is_empty())
            && rest.as_bool() != Some(true)
        {
            report(
                &at,
                "it has both properties and additionalProperties".into(),
                "remove one of the two".into(),
            );
        } else if rest.as_bool().is_none() {
            check(rest, &at, report);
        }
    }
}
