//! Gatekeeper stores a template whose Rego does not compile, and then never enforces it.

use std::fmt::Display;

use crate::finding::Findings;
use crate::rules::Context;
use crate::rules::wording::code_fault;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let unused: &dyn Display =
        &"this Rego does not compile, which shows only where CEL is turned off";
    for (&template, code) in &cx.code().templates {
        for fault in code.rego.iter().flat_map(|rego| &rego.faults) {
            code_fault(out, template, fault, code.cel.as_ref().map(|_| unused));
        }
    }
}
