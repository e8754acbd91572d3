//! A wrong plural in a rewritten rule would leave a selected kind unseen.

use foldhash::HashSet;

use crate::admission::Guess;
use crate::finding::Findings;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mut written = HashSet::default();
    for rule in cx.rewrites.all.iter().flat_map(|rewrite| &rewrite.rules) {
        written.extend(rule.groups.iter().flat_map(|group| {
            rule.resources.iter().map(move |entry| (group.as_str(), entry.as_str()))
        }));
    }
    for Guess { policy, field, group_kind, plural } in &cx.rewrites.catalog.guesses {
        if written.contains(&(group_kind.group, plural.as_str())) {
            let message = format!(
                "the rewritten rules cover {} as {plural:?}, which is a guess",
                group_kind.kind
            );
            let help = "add its CRD to the package, or its real plural.group to webhookResources";
            out.warning((*policy, field.clone()), message, help);
        }
    }
}
