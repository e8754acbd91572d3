//! Replaces the admission rules that GKE Autopilot refuses with explicit ones.

use crate::admission::{Rewrites, has_distinct_names, record_edit};
use crate::finding::{Findings, counted, listing};
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for policy in &cx.rewrites.unfit {
        let message = "GKE Autopilot would refuse this policy, since its rules can match a restricted resource; it is left as written";
        let help = "for Autopilot, set webhooks to autopilot or deploy with `gatefold apply`; for other clusters, set webhooks to off";
        out.warning((policy.object, policy.rules_field()), message, help);
    }
    for rewrites in cx.rewrites.all.chunk_by(|a, b| a.hook.object == b.hook.object) {
        let object = rewrites[0].hook.object;
        if !has_distinct_names(cx.package[object].node) {
            out.error(
                (object, Path::of(&["webhooks"])),
                "the API server will refuse these webhooks: each needs a name of its own",
                "name them apart",
            );
            continue;
        }
        let mut record = rewrites
            .iter()
            .any(|rewrite| rewrite.replaced > 0)
            .then(|| record_edit(Rewrites::record_of(&cx.package[object]), rewrites));
        for rewrite in rewrites.iter().filter(|rewrite| !rewrite.edits.is_empty()) {
            let (hook, name) = (&rewrite.hook, rewrite.hook.describe());
            if rewrite.empties_a_policy() {
                let message = "GKE Autopilot refuses this policy, and it matches nothing else that could be kept";
                let help =
                    "remove the policy for Autopilot; for other clusters, set webhooks to off";
                out.error((hook.object, hook.rules_field()), message, help);
                continue;
            }
            let message = match (rewrite.replaced, &rewrite.added[..]) {
                (0, []) => {
                    format!("exempt {} from {name}", listing(cx.config.exempt_namespaces(), "and"))
                }
                (0, added) => format!("extend {name} to {}", listing(added, "and")),
                (replaced, _) => format!(
                    "rewrite {} of {name} that GKE Autopilot refuses",
                    counted(replaced, "rule")
                ),
            };
            out.edit(
                hook.object,
                hook.rules_field(),
                message,
                rewrite.edits.iter().cloned().chain(record.take()),
            );
        }
    }
}
