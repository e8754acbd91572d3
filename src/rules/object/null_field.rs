//! A key with no value is a null, which one applier refuses and another drops.

use crate::finding::Findings;
use crate::rules::Context;
use crate::rules::wording::advice;
use crate::schema::Problem;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for breach in &cx.conformance().breaches {
        let violation = &breach.violation;
        if matches!(violation.problem, Problem::Null) {
            let message = format!(
                "{} is null: a server-side apply refuses this object, and any other drops the field",
                violation.at
            );
            out.warning((breach.object, violation.at.clone()), message, advice(violation));
        }
    }
}
