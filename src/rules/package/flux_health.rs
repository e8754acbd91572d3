//! The CEL expressions by which Flux tells whether a template is ready for its constraints.

use serde_json::{Value, json};

use crate::finding::Findings;
use crate::gatekeeper::TEMPLATE;
use crate::gatekeeper::status::PASSING_ERRORS;
use crate::krm::{Object, ObjectIx};
use crate::yaml::{Edit, Path};

pub const TEMPLATE_API_VERSION: &str = "templates.gatekeeper.sh/v1";
// `tests/cases/statuses.yaml` holds these to what `wait` and the Argo CD example make of a status.
const IS_ABOUT_THIS_VERSION: &str = "has(pod.observedGeneration) && pod.observedGeneration == metadata.generation && \
    (!has(pod.templateUID) || pod.templateUID == metadata.uid)";

/// What released versions wrote, by which ours are told from the user's. Whoever changes an
/// expression adds the old one here.
const SUPERSEDED: [&str; 2] = [
    "has(status.created) && status.created && has(status.byPod) && size(status.byPod) > 0 && \
     status.byPod.all(pod, has(pod.observedGeneration) && pod.observedGeneration == metadata.generation && !has(pod.errors))",
    "has(status.byPod) && \
     status.byPod.exists(pod, has(pod.errors) && has(pod.observedGeneration) && pod.observedGeneration == metadata.generation)",
];

fn is_current() -> String {
    format!(
        "!has(metadata.deletionTimestamp) && has(status.created) && status.created && has(status.byPod) && size(status.byPod) > 0 && \
         status.byPod.all(pod, {IS_ABOUT_THIS_VERSION} && (!has(pod.errors) || size(pod.errors) == 0))"
    )
}

fn has_failed() -> String {
    format!(
        "!has(metadata.deletionTimestamp) && has(status.byPod) && status.byPod.exists(pod, {IS_ABOUT_THIS_VERSION} && has(pod.errors) && \
         pod.errors.exists(e, (has(e.code) && e.code == 'ingest_error') || !e.message.matches('{}')))",
        PASSING_ERRORS.join("|")
    )
}

/// The templates' entry in `healthCheckExprs`.
pub fn entry() -> Value {
    json!({"apiVersion": TEMPLATE_API_VERSION, "kind": TEMPLATE.kind, "current": is_current(), "failed": has_failed()})
}

/// Replaces the expressions that an earlier version wrote. The user's own stay, and are named.
pub fn bring_up_to_date((ix, pre): (ObjectIx, &Object<'_>), out: &mut Findings) {
    let list = ["spec", "healthCheckExprs"];
    let entries = pre.node.items_at(&list).enumerate();
    for (index, entry) in entries.filter(|(_, it)| it.text_at(&["kind"]) == Some(TEMPLATE.kind)) {
        for (key, wanted) in [("current", is_current()), ("failed", has_failed())] {
            let Some(written) = entry.text_at(&[key]) else { continue };
            // A formatter may have broken its lines anew.
            let is = |known: &str| known.split_whitespace().eq(written.split_whitespace());
            let field = Path::of(&list).index(index).key(key);
            if SUPERSEDED.into_iter().any(is) {
                let message = format!("bring the health expression `{key}` up to date");
                out.edit(ix, field.clone(), message, [Edit::set(field, wanted)]);
            } else if !is(&wanted) {
                let message = format!(
                    "the health expression `{key}` is your own, and is not kept up to date"
                );
                out.info(
                    (ix, field),
                    message,
                    "to get gatefold's, delete the entry and render again",
                );
            }
        }
    }
}
