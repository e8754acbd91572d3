//! A schema's `required` holds only once `parameters` is there, and Rego gives up on what is unset.

use foldhash::HashSet;
use indexmap::IndexSet;

use crate::finding::{Findings, listing};
use crate::gatekeeper::{Class, Template};
use crate::krm::ObjectIx;
use crate::rules::Context;
use crate::schema::{field_name, placeholder};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut warn = |ix, message: String| {
        let finding = out.warning(
            (ix, Path::of(&["spec", "parameters"])),
            message,
            "set it under spec.parameters",
        );
        finding.related = cx.graph.template_of(ix);
    };
    let omissions = &cx.conformance().omissions;
    for (ix, required) in omissions {
        let names = listing(required.iter().map(|name| format!("{name:?}")), "and");
        warn(
            *ix,
            format!(
                "the template requires {names}, which goes unchecked because there are no parameters at all"
            ),
        );
    }
    let reported: HashSet<_> = omissions.iter().map(|(ix, _)| *ix).collect();
    for (ix, _) in cx.graph.of_class(Class::Constraint).filter(|(ix, _)| !reported.contains(ix)) {
        if let Some(names) = closing_every_way(cx, ix) {
            let names = listing(names.iter().map(|name| format!("{name:?}")), "or");
            warn(
                ix,
                format!(
                    "this constraint can never fire: its template's Rego needs the parameter {names}"
                ),
            );
        }
    }
}

/// For each way to a violation, a parameter that it needs and that could be set, but is not.
fn closing_every_way<'c>(cx: &'c Context<'_>, ix: ObjectIx) -> Option<IndexSet<&'c str>> {
    let ways = &cx.code().reads_for(&cx.graph, ix)?.ways;
    let schema = Template(&cx.package[cx.graph.template_of(ix)?]).schema()?;
    let given = cx.package[ix].node.dig(&["spec", "parameters"]).filter(|given| !given.is_null());
    let given = given.or_else(|| schema.get("default"));
    if given.is_some_and(|given| {
        !given.is_map() || given.entries().iter().any(|(key, _)| placeholder::is_in(*key))
    }) {
        return None;
    }
    let set: HashSet<_> =
        given.iter().flat_map(|given| given.entries()).map(|(key, _)| field_name(key)).collect();
    let is_unset = |name: &&String| {
        let property = schema.dig(&["properties", name]);
        // A required one that is missing is an error already.
        let is_refused = given.is_some() && schema.texts_at(&["required"]).contains(&name.as_str());
        property.is_some_and(|property| given.is_none() || property.get("default").is_none())
            && !set.contains(name.as_str())
            && !is_refused
    };
    let names: IndexSet<_> = ways
        .iter()
        .map(|way| way.parameters.iter().find(is_unset).map(String::as_str))
        .collect::<Option<_>>()?;
    (!names.is_empty()).then_some(names)
}
