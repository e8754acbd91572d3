//! Gatekeeper stores a template whose Rego does not compile, and then never enforces it.

use std::fmt::Display;

use crate::finding::Findings;
use crate::gatekeeper::versions::SET_THE_KEY;
use crate::rules::Context;
use crate::rules::wording::{at_spot, code_fault};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let unused: &dyn Display =
        &"this Rego does not compile, which shows only where CEL is turned off";
    for (&template, code) in &cx.code().templates {
        for fault in code.rego.iter().flat_map(|rego| &rego.faults) {
            if fault.until.is_none_or(|it| cx.install().versions.has(it) != Some(true)) {
                code_fault(out, template, fault, code.cel.as_ref().map(|_| unused));
            }
        }
        for (feature, at) in code.rego.iter().flat_map(|rego| &rego.reads).flat_map(|it| &it.needs)
        {
            let (place, help) =
                ((template, at.field.clone()), "do without it, or upgrade Gatekeeper");
            let finding = match cx.install().versions.has(*feature) {
                Some(true) => continue,
                Some(false) if code.cel.is_some() => {
                    out.warning(place, format!("{unused}: {feature}"), help)
                }
                Some(false) => out.error(
                    place,
                    format!("Gatekeeper will refuse this template: {feature}"),
                    help,
                ),
                None => out.warning(
                    place,
                    format!("{feature}; an earlier one cannot compile this"),
                    format!("{SET_THE_KEY}; if it is such a version, {help}"),
                ),
            };
            at_spot(finding, at);
        }
    }
}
