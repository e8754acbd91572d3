//! The API server omits a CRD's `preserveUnknownFields: false`, since it is the default.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::rules::{Context, remove_value};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let field = ["spec", "preserveUnknownFields"];
    // In v1beta1 the default was true, so there the field has a meaning.
    for (ix, crd) in cx.graph.of_class(Class::Crd).filter(|(_, crd)| crd.version() == "v1") {
        if let Some(flag) = crd.node.dig(&field).filter(|flag| flag.as_bool() == Some(false)) {
            remove_value(out, ix, Path::of(&field), flag, "the API server omits the default");
        }
    }
}
