//! Replaces the admission rules that GKE Autopilot refuses with explicit ones.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Context;
use crate::admission::{Rewrite, Rewrites};
use crate::finding::{Findings, counted, listing};
use crate::graph::marks;
use crate::krm::annotations;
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
        let mut record = Some(record(cx, rewrites))
            .filter(|_| rewrites.iter().any(|rewrite| rewrite.replaced > 0));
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

fn record(cx: &Context<'_>, rewrites: &[Rewrite<'_>]) -> Edit {
    let earlier = rewrites
        .first()
        .and_then(|first| cx.package[first.hook.object].annotation(marks::ORIGINAL_RULES));
    let mut record: BTreeMap<_, _> = earlier.and_then(Rewrites::read_record).unwrap_or_default();
    for rewrite in rewrites {
        record.insert(
            rewrite.hook.name.to_owned(),
            rewrite.originals.iter().map(|rule| rule.to_json()).collect(),
        );
    }
    Edit::set(annotations::path(marks::ORIGINAL_RULES), serde_json::json!(record).to_string())
}
