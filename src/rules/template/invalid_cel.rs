//! A template's CEL, and the CEL rules of its schema, must compile.

use std::fmt::Display;

use crate::finding::Findings;
use crate::gatekeeper::code::Target;
use crate::rules::Context;
use crate::rules::wording::code_fault;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let unchecked: &dyn Display = &"this expression fails on every request";
    for (&template, code) in &cx.code().templates {
        for fault in code.cel.iter().flat_map(|cel| &cel.faults) {
            let target = Target::of(cx.package[template].node);
            let is_compiled = target.is_some_and(|target| target.generates_policy());
            code_fault(out, template, fault, (!is_compiled).then_some(unchecked));
        }
        code.schema_faults.iter().for_each(|fault| code_fault(out, template, fault, None));
    }
}
