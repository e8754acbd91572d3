//! A template has exactly one target.

use crate::finding::{Findings, counted};
use crate::gatekeeper::Class;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let count = template.node.items_at(&["spec", "targets"]).count();
        if count != 1 {
            let message = format!(
                "Gatekeeper will refuse this template: it has {}",
                counted(count, "target")
            );
            let help = "list exactly one target, admission.k8s.gatekeeper.sh; put several engines under its `code`";
            out.error((ix, Path::of(&["spec", "targets"])), message, help);
        }
    }
}
