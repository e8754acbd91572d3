//! A template's name must be its kind in lower case.

use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let Some(wanted) = Template(template).kind().map(str::to_lowercase) else { continue };
        if template.name == wanted {
            continue;
        }
        let help = if template.name.contains(&wanted) {
            "rename it; a kustomize namePrefix or nameSuffix must not apply to ConstraintTemplates"
        } else {
            "rename it: a template's name is its kind in lower case"
        };
        out.error(
            ix,
            format!("Gatekeeper will refuse this template: its name must be {wanted:?}"),
            help,
        );
    }
}
