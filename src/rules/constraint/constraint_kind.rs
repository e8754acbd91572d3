//! A kind that nearly matches a template's is a typo, and no CRD will ever serve it.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    for (ix, _) in cx.graph.of_class(Class::Constraint) {
        let Some((meant, template)) = cx.graph.misspelt_template(ix) else { continue };
        let kind = cx.package[ix].kind();
        let message = format!("no template defines the kind {kind:?}; did you mean {meant:?}?");
        let help = "correct the kind, or list it in externalTemplates if its template is installed elsewhere";
        out.error((ix, Path::of(&["kind"])), message, help).related = Some(template);
    }
}
