//! kubectl lets a `<<` override the keys above it. kustomize, kpt and gatefold do not.

use crate::finding::Findings;
use crate::rules::Context;
use crate::schema::shown;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        for (field, own, merged) in object.node.overridden_by_merges() {
            let (own, merged) = (shown(own), shown(merged));
            let message = format!(
                "kubectl reads {field} as {merged}, from the << below it; kustomize and gatefold read {own}"
            );
            out.warning(
                (ix, field),
                message,
                "put << first in its mapping, where all of them agree",
            );
        }
    }
}
