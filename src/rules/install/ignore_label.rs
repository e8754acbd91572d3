//! Only a Namespace that Gatekeeper was told to exempt may carry the label that turns it off.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::labels::IGNORE_LABEL;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, namespace) in cx.graph.of_class(Class::Namespace) {
        let (field, name) = (["metadata", "labels", IGNORE_LABEL], namespace.name);
        if namespace.node.dig(&field).is_some() && !cx.install().exempts(name) {
            let message = format!(
                "Gatekeeper refuses this label unless it runs with --exempt-namespace={name}"
            );
            let help =
                "add that argument to its install, or exclude the namespace in its Config instead";
            out.warning((ix, Path::of(&field)), message, help);
        }
    }
}
