//! Replaces the admission rules that GKE Autopilot refuses with explicit ones.

use foldhash::HashSet;

use crate::admission::{Rewrite, Rewrites};
use crate::config::marks;
use crate::finding::{Findings, counted, listing};
use crate::krm::{Object, annotations};
use crate::rules::Context;
use crate::yaml::{Edit, Path};

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for rewrites in cx.rewrites.all.chunk_by(|a, b| a.hook.object == b.hook.object) {
        let (object, mut names) = (rewrites[0].hook.object, HashSet::default());
        // The record of the old rules goes by these names.
        if !cx.package[object]
            .node
            .items_at(&["webhooks"])
            .all(|hook| hook.text_at(&["name"]).is_some_and(|name| names.insert(name)))
        {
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
            .then(|| record(&cx.package[object], rewrites));
        for rewrite in rewrites.iter().filter(|rewrite| !rewrite.edits.is_empty()) {
            let (hook, name) = (&rewrite.hook, rewrite.hook.describe());
            if rewrite.rules.is_empty() && !hook.is_webhook {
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

fn record(object: &Object<'_>, rewrites: &[Rewrite<'_>]) -> Edit {
    let mut record = Rewrites::record_of(object);
    for rewrite in rewrites {
        record.insert(
            rewrite.hook.name.to_owned(),
            rewrite.originals.iter().map(|rule| rule.to_json()).collect(),
        );
    }
    Edit::set(annotations::path(marks::ORIGINAL_RULES), serde_json::json!(record).to_string())
}
