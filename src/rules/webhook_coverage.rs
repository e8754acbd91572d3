//! Names what a rewritten webhook or policy no longer sees, on every run for as long as it is so.

use indexmap::IndexSet;

use super::Context;
use crate::finding::{Findings, listing};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for rewrite in &cx.rewrites.all {
        let restricted: IndexSet<_> =
            rewrite.originals.iter().flat_map(|rule| rule.restricted_matches()).collect();
        let mut lost = vec![listing(restricted, "or")];
        if rewrite.originals.iter().any(|rule| rule.is_open_ended()) {
            lost.push("any resource that its rules do not name, such as a custom resource defined outside this package".into());
        }
        if let namespaces @ [_, ..] = &cx.config.exempt_namespaces()[..] {
            lost.push(format!("anything in the namespace {}", listing(namespaces, "or")));
        }
        let message = format!("{} no longer sees {}", rewrite.hook.describe(), lost.join("; nor "));
        let help = "name more resources in webhookResources, or set webhooks to off if this is not for GKE Autopilot";
        out.warning((rewrite.hook.object, rewrite.hook.rules_field()), message, help);
    }
}
