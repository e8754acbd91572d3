//! The API server holds each of Gatekeeper's kinds to its CRD, and the controller decodes `source`.

use crate::finding::Findings;
use crate::policy::{Breach, Standard};
use crate::rules::Context;
use crate::rules::wording::advice;
use crate::schema::Problem;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for Breach { object, standard, violation } in &cx.conformance().breaches {
        let (judge, related) = match standard {
            Standard::BuiltIn => ("the API server", None),
            Standard::Crd(crd) => ("the API server", Some(*crd)),
            Standard::Source => ("Gatekeeper", None),
            Standard::Template(_) => continue,
        };
        let help = match violation.problem {
            Problem::Pattern(pattern) if pattern.starts_with(r"^\*?") => {
                "use lower-case letters, digits, dashes and colons, with * only at the start or the end".into()
            }
            Problem::Unknown { .. } => continue,
            _ if violation.problem.is_refusal() => advice(violation),
            _ => continue,
        };
        let message = format!("{judge} will refuse this object: {} {violation}", violation.at);
        out.error((*object, violation.at.clone()), message, help).related = related;
    }
}
