//! Names what a rewritten webhook or policy no longer sees, on every run for as long as it is so.

use crate::admission::Rewrites;
use crate::config::marks;
use crate::finding::Findings;
use crate::krm::annotations;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in
        cx.graph.deployed().filter(|(_, object)| object.kind().ends_with("WebhookConfiguration"))
    {
        let record = Rewrites::record_of(object);
        let is_gone = |name: &&String| {
            !object.node.items_at(&["webhooks"]).any(|hook| hook.text_at(&["name"]) == Some(name))
        };
        for name in record.keys().filter(is_gone) {
            let message = format!(
                "the rewritten webhook {name:?} is gone; if it was renamed, its rules no longer follow the package"
            );
            out.warning(
                (ix, annotations::path(marks::ORIGINAL_RULES)),
                message,
                "rename or remove its entry in this annotation",
            );
        }
    }
    for rewrite in &cx.rewrites.all {
        let message = rewrite.loss(
            "any resource that its rules do not name, such as a custom resource defined outside this package",
        );
        let help = match rewrite.replaced {
            0 => {
                "name more resources in webhookResources; if this is not for GKE Autopilot, put back the rules in gatefold/original-rules and the old selector, and set webhooks to off"
            }
            _ => {
                "name more resources in webhookResources, or set webhooks to off if this is not for GKE Autopilot"
            }
        };
        out.warning((rewrite.hook.object, rewrite.hook.rules_field()), message, help);
    }
}
