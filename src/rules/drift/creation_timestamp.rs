//! Generators write `creationTimestamp: null`, which no stored object has.

use crate::finding::Findings;
use crate::rules::{Context, remove_value};
use crate::yaml::Pattern;

/// The object's own metadata comes first; the rest are templates in built-in kinds.
const METADATA: [&str; 9] = [
    "metadata",
    "template.metadata",
    "spec.metadata",
    "spec.template.metadata",
    "spec.jobTemplate.metadata",
    "spec.jobTemplate.spec.template.metadata",
    "spec.volumeClaimTemplates.[].metadata",
    "spec.volumes.[].ephemeral.volumeClaimTemplate.metadata",
    "spec.template.spec.volumes.[].ephemeral.volumeClaimTemplate.metadata",
];

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        let places = if cx.rewrites.catalog.is_built_in(object.group()) {
            &METADATA[..]
        } else {
            &METADATA[..1]
        };
        for (field, metadata) in places.iter().flat_map(|place| Pattern(place).find(object.node)) {
            if let Some(null) = metadata.get("creationTimestamp").filter(|time| time.is_null()) {
                remove_value(
                    out,
                    ix,
                    field.key("creationTimestamp"),
                    null,
                    "the API server does not keep it",
                );
            }
        }
    }
}
