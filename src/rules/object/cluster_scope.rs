//! kustomize puts its `namespace:` on kinds that it does not know, and kpt then refuses them.

use crate::finding::Findings;
use crate::gatekeeper;
use crate::rules::{Context, remove_value};
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let field = ["metadata", "namespace"];
    for (ix, object) in cx.graph.deployed().filter(|(_, object)| !object.namespace.is_empty()) {
        if let Some(namespace) =
            object.node.dig(&field).filter(|_| gatekeeper::is_cluster_scoped(object.group_kind))
        {
            remove_value(out, ix, Path::of(&field), namespace, "this kind is cluster-scoped");
        }
    }
}
