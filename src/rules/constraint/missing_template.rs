//! A constraint whose template is elsewhere cannot be ordered after it.

use crate::finding::{Findings, Lack};
use crate::gatekeeper::Class;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, constraint) in cx.graph.of_class(Class::Constraint) {
        let kind = constraint.kind();
        if cx.graph.template_of(ix).is_none()
            && !cx.config.is_external(kind)
            && cx.graph.misspelt_template(ix).is_none()
        {
            let message = format!(
                "no template in this package defines the kind {kind:?}, so nothing can wait for it"
            );
            let help = "add the template, or list the kind in externalTemplates if it is installed elsewhere";
            out.warning((ix, Path::of(&["kind"])), message, help).lack =
                Some(Lack::Template(kind.to_owned()));
        }
    }
}
