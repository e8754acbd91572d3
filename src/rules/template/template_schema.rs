//! A template's schema must be one that the API server takes for a CRD.

use crate::finding::Findings;
use crate::rules::Context;
use crate::schema::FlawKind;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (template, flaw) in &cx.conformance().flaws {
        let lead = match flaw.kind {
            FlawKind::NotStructural => "its schema is not structural, because",
            FlawKind::Invalid => "in its schema,",
            FlawKind::Dropped => continue,
        };
        let message = format!("Gatekeeper will refuse this template: {lead} {}", flaw.problem);
        out.error((*template, flaw.at.clone()), message, flaw.help.clone());
    }
}
