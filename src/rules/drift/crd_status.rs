//! Generators leave an empty `status` in a CRD, which the API server replaces.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::rules::{Context, remove_value};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, crd) in cx.graph.of_class(Class::Crd) {
        if let Some(status) = crd.node.get("status") {
            remove_value(out, ix, Path::of(&["status"]), status, "the API server writes its own");
        }
    }
}
