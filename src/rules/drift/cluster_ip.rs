//! The API server fills in an empty `clusterIP`, and the manifest then differs for good.

use crate::finding::Findings;
use crate::krm::GroupKind;
use crate::rules::{Context, remove_value};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let field = ["spec", "clusterIP"];
    for (ix, service) in
        cx.graph.deployed().filter(|(_, object)| object.group_kind == GroupKind::new("", "Service"))
    {
        if let Some(empty) = service.node.dig(&field).filter(|address| address.is_empty()) {
            remove_value(out, ix, Path::of(&field), empty, "the API server assigns one");
        }
    }
}
