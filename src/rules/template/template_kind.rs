//! A template must define a kind that can become a CRD.

use crate::finding::Findings;
use crate::gatekeeper::{Class, Template};
use crate::rules::Context;
use crate::schema::is_dns_label;
use crate::schema::placeholder::{fill, settled};
use crate::yaml::Path;

/// The CRD also needs the kind with `List` after it, in 63 characters.
const LONGEST: usize = 59;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, template) in cx.graph.of_class(Class::Template) {
        let mut refuse = |field, problem: String, help| {
            out.error(
                (ix, field),
                format!("Gatekeeper will refuse this template: {problem}"),
                help,
            );
        };
        let field = || Path::of(&Template::KIND_FIELD);
        match Template(template).kind().map(fill) {
            None => refuse(
                field(),
                "it defines no kind".into(),
                "set spec.crd.spec.names.kind to the kind of its constraints",
            ),
            Some(Some(kind)) if !is_name(&kind.to_lowercase()) => refuse(
                field(),
                format!("{kind:?} is not a valid kind"),
                "use letters and digits, starting with a letter",
            ),
            Some(Some(kind)) if kind.len() > LONGEST => refuse(
                field(),
                format!("its kind has {} characters", kind.len()),
                "shorten the kind and the name to 59 characters or fewer",
            ),
            Some(_) => {}
        }
        let keys = ["spec", "crd", "spec", "names", "shortNames"];
        for (index, name) in template.node.items_at(&keys).enumerate() {
            if let Some(name) = settled(name).filter(|name| !is_name(name) || name.len() > 63) {
                refuse(
                    Path::of(&keys).index(index),
                    format!("{name:?} is not a valid short name"),
                    "use lower-case letters and digits, starting with a letter",
                );
            }
        }
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic()) && is_dns_label(name)
}
