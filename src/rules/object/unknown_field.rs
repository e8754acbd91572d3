//! A field that no schema describes is refused by one applier and silently dropped by another.
//! It may also be new, so it is an error only where the mistake is plain.

use crate::finding::Findings;
use crate::gatekeeper::{Template, schemas};
use crate::policy::{Breach, Standard};
use crate::rules::Context;
use crate::rules::wording::advice;
use crate::schema::{FlawKind, Meant, Problem};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for breach @ Breach { object, standard, violation } in &cx.conformance().breaches {
        let Problem::Unknown { name, known, meant } = &violation.problem else { continue };
        // A CRD has these, and Gatekeeper makes them from the kind.
        if known.contains(&"shortNames") && ["listKind", "plural", "singular"].contains(&&**name) {
            continue;
        }
        let (field, place) = (&violation.at, (*object, violation.at.clone()));
        let (whose, related) = match standard {
            Standard::Template(_) => continue,
            Standard::Source => {
                out.warning(place, format!("Gatekeeper ignores {field}"), advice(violation));
                continue;
            }
            Standard::BuiltIn => (format!("Gatekeeper {}", schemas::RELEASE), None),
            Standard::Crd(crd) => ("the CRD in this package".to_owned(), Some(*crd)),
        };
        let message = format!("{whose} has no field {field}, so it is refused or silently dropped");
        let finding = match right_place(cx, breach, name, known).map(String::from) {
            Some(help) => out.error(place, message, help),
            None if meant.is_some() => out.error(place, message, advice(violation)),
            None if known.contains(&"shortNames") => out.warning(
                place,
                message,
                "remove it: Gatekeeper makes the other names from the kind",
            ),
            None => {
                out.warning(place, message, "remove it, unless your Gatekeeper is newer and has it")
            }
        };
        finding.related = related;
    }
    for (template, flaw) in
        cx.conformance().flaws.iter().filter(|(_, flaw)| flaw.kind == FlawKind::Dropped)
    {
        let message = format!("this part of the schema checks nothing: {}", flaw.problem);
        out.warning((*template, flaw.at.clone()), message, flaw.help.clone());
    }
}

/// For the fields that belong in a part of the object that its own schema leaves open.
fn right_place(
    cx: &Context<'_>,
    breach: &Breach<'_>,
    name: &str,
    known: &[&str],
) -> Option<&'static str> {
    let is_parameter = || {
        let schema = Template(&cx.package[cx.graph.template_of(breach.object)?]).schema()?;
        schema.dig(&["properties", name])
    };
    let is_misspelt = matches!(
        breach.violation.problem,
        Problem::Unknown { meant: Some(Meant::Spelling(_)), .. }
    );
    match name {
        _ if is_misspelt => None,
        "key" | "operator" | "values" if known.contains(&"matchLabels") => None,
        _ if known.contains(&"matchLabels") => Some("a label belongs under matchLabels"),
        "properties" | "required" | "type" if known.contains(&"openAPIV3Schema") => {
            Some("it belongs under openAPIV3Schema")
        }
        "applyTo" if known.contains(&"match") => {
            Some("this kind selects objects with `match` alone")
        }
        "match" if known.contains(&"applyTo") => {
            Some("this kind selects objects with `applyTo` alone")
        }
        _ => is_parameter().map(|_| "it belongs under spec.parameters"),
    }
}
