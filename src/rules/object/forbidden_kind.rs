//! Kinds that the configuration rules out.

use crate::finding::Findings;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, object) in cx.graph.deployed() {
        if cx.config.forbid_kinds.iter().any(|pattern| pattern.matches(object.group_kind)) {
            let message = format!("the kind {} is forbidden here", object.group_kind);
            out.error(
                (ix, Path::of(&["kind"])),
                message,
                "replace the object, or take its kind out of forbidKinds",
            );
        }
    }
}
