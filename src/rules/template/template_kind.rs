//! A template must define a kind that can become a CRD.

use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let (problem, help) = match Template(template).kind() {
            None => (
                "it defines no kind".to_owned(),
                "set spec.crd.spec.names.kind to the kind of its constraints",
            ),
            Some(kind) if is_valid(kind) => continue,
            Some(kind) => (
                format!("{kind:?} is not a valid kind"),
                "use letters and digits, starting with a letter",
            ),
        };
        let place = (ix, Path::of(&Template::KIND_FIELD));
        out.error(place, format!("Gatekeeper will refuse this template: {problem}"), help);
    }
}

fn is_valid(kind: &str) -> bool {
    kind.starts_with(|c: char| c.is_ascii_alphabetic())
        && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && !kind.ends_with('-')
}
