//! Config Sync withholds a constraint until its kind exists. An edge to it then blocks the whole
//! sync, the template included.

use crate::finding::Findings;
use crate::krm::annotations::{self, DEPENDS_ON};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, _) in cx.graph.deployed() {
        // A constraint of the same kind is withheld along with it.
        let blocks = |need: &&_| {
            cx.graph
                .template_of(**need)
                .is_some_and(|template| cx.graph.template_of(ix) != Some(template))
        };
        for &constraint in cx.graph.needs(ix).iter().filter(blocks) {
            let message = format!(
                "this edge to {} would block the first sync for good",
                cx.graph.id(constraint)
            );
            let help = "remove the entry, or sync this object from a later package";
            out.error((ix, annotations::path(DEPENDS_ON)), message, help).related =
                Some(constraint);
        }
    }
}
