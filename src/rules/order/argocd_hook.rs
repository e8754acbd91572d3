//! Argo CD deletes and recreates a hook, and a template takes its constraints with it.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::krm::{annotations, argocd};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        if let Some(key) = argocd::hook_annotation(template) {
            let message = "this template is a hook, and deleting a hook's template deletes all of its constraints";
            out.error(
                (ix, annotations::path(key)),
                message,
                "remove the annotation; sync waves already put the template first",
            );
        }
    }
}
