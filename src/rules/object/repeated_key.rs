//! kubectl and Helm silently drop all but the last of a repeated key, and the other tools refuse it.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        let all = cx.package.source_of(ix).repeated_keys.iter();
        for repeated in all.filter(|it| it.document == object.address.document) {
            let field = match object.address.item {
                None => Some(repeated.field.clone()),
                Some(item) => repeated.field.below_item(item),
            };
            let Some(field) = field else { continue };
            let message = format!(
                "the key {:?} is repeated: kubectl and Helm take only the last, and kustomize and kpt refuse it",
                field.last_key().unwrap_or_default()
            );
            let is_policy = Class::of(object).is_gatekeepers();
            let report = if is_policy { Findings::error } else { Findings::warning };
            report(out, (ix, field), message, "merge the two, or remove the first");
        }
    }
}
