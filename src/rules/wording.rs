//! How several rules word a fault, and what they advise.

use std::fmt::Display;

use crate::engine::{CodeFault, Spot, Verdict};
use crate::finding::{Finding, Findings, listing};
use crate::krm::ObjectIx;
use crate::near_miss::NearMisses;
use crate::schema::{Meant, Problem, Schema, Type, Violation};
use crate::yaml::Node;

/// `write "deny"` if `given` is nearly one of the choices, and otherwise all of them.
pub fn choose<'c>(given: &str, choices: impl IntoIterator<Item = &'c str> + Clone) -> String {
    match NearMisses::new(choices.clone()).closest(given, |_| true) {
        Some(meant) => format!("write {meant:?}"),
        None => format!(
            "use {}",
            listing(choices.into_iter().map(|choice| format!("{choice:?}")), "or")
        ),
    }
}

pub fn advice(violation: &Violation<'_>) -> String {
    let value = violation.value;
    match &violation.problem {
        Problem::Type { wanted: [Type::String], found: Some(_) } if value.text().is_some() => {
            let text = value.text().unwrap_or_default();
            format!("put it in quotes: Kubernetes does not read a plain {text} as a string")
        }
        Problem::Type { wanted, .. } => {
            format!("give it a value of type {}", listing(*wanted, "or"))
        }
        Problem::Choice(choices) => match value.as_str() {
            Some(text) if choices.items().all(|choice| choice.as_str().is_some()) => {
                choose(text, choices.texts_at(&[]))
            }
            _ => format!("use {}", listing(choices.items().map(Node::to_json), "or")),
        },
        Problem::Missing(name) => format!("add {name:?}"),
        Problem::Repeated => "remove one of the two".into(),
        Problem::Misspelt(meant) | Problem::Unknown { meant: Some(Meant::Spelling(meant)), .. } => {
            format!("write {meant:?}")
        }
        Problem::Unknown { meant: Some(Meant::Outward), .. } => {
            "it belongs further out; check its indentation".into()
        }
        Problem::Unknown { meant: Some(Meant::Inward(under)), .. } => {
            format!("it belongs under {under}")
        }
        Problem::Unknown { known, .. } if known.is_empty() => {
            "remove it, or add it to the template's schema".into()
        }
        Problem::Unknown { known, .. } => format!("the schema has {} here", listing(known, "and")),
        Problem::Null => "remove it, or give it a value".into(),
        _ => "correct the value".into(),
    }
}

/// What to do about a field `name` that `holder` does not have.
pub fn instead_of(name: &str, holder: &Schema<'_>) -> String {
    let mut inner = holder.properties.iter();
    let has_it = |it: &Schema<'_>| it.member().unwrap_or(it).properties.contains_key(name);
    match (holder.nearest_property(name), inner.find(|(_, it)| has_it(it))) {
        (Some(meant), _) => format!("write {meant}"),
        _ if holder.is_of(Type::Array) => "that is a list; go through its items".into(),
        (_, Some((under, _))) => format!("there is one under {under}"),
        _ if holder.properties.is_empty() => "that is a value with no fields".into(),
        _ if holder.properties.len() > 12 => {
            "correct the name; `kubectl explain` lists the fields".into()
        }
        _ => format!("the fields there are {}", listing(holder.properties.keys(), "and")),
    }
}

/// Points a finding at a stretch of code.
pub fn at_spot<'f>(finding: &'f mut Finding, spot: &Spot) -> &'f mut Finding {
    finding.within = Some(spot.range.clone());
    finding
}

/// A refusal is an error, unless there is a reason why Gatekeeper would take the template anyway.
pub fn code_fault(
    out: &mut Findings,
    template: ObjectIx,
    fault: &CodeFault,
    tolerated: Option<&dyn Display>,
) {
    let (place, problem, help) =
        ((template, fault.at.field.clone()), &fault.problem, fault.help.clone());
    let finding = match (fault.verdict, tolerated) {
        (Verdict::Unjudged, _) => return,
        (Verdict::Ineffective, _) => out.warning(place, problem, help),
        (Verdict::Refused, Some(why)) => out.warning(place, format!("{why}: {problem}"), help),
        (Verdict::Refused, None) => {
            out.error(place, format!("Gatekeeper will refuse this template: {problem}"), help)
        }
    };
    at_spot(finding, &fault.at);
}
