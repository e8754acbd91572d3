//! A template's name must be its kind in lower case.

use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::rules::Context;
use crate::schema::placeholder::fill;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let Some(wanted) = Template(template).kind().and_then(fill) else { continue };
        let wanted = wanted.to_lowercase();
        if fill(template.name).is_none_or(|name| name == wanted) {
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
