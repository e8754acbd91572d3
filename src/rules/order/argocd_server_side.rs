//! Under server-side apply or diff, Argo CD holds a constraint to the live schema before it syncs
//! anything, and so never gets to the template that would change that schema.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::krm::annotations;
use crate::krm::argocd::{self, SERVER_SIDE_APPLY, SYNC_OPTIONS};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if !cx.graph.of_class(Class::Constraint).any(|(ix, _)| cx.graph.template_of(ix).is_some()) {
        return;
    }
    let annotated = (cx.graph.of_class(Class::Constraint))
        .filter(|(_, object)| argocd::has_sync_option(object, SERVER_SIDE_APPLY))
        .map(|(ix, _)| (ix, annotations::path(SYNC_OPTIONS)));
    let applications = cx.graph.applications().into_iter();
    let switched =
        applications.filter_map(|own| Some((own.object, own.application.server_side()?)));
    if let Some(place) = annotated.chain(switched).min_by_key(|(ix, _)| *ix) {
        let message = "with server-side apply or diff, a commit that adds a schema field together with its parameter stops every sync";
        let help = "sync the template in one commit and its constraints in the next, or turn the option off for the policy";
        out.warning(place, message, help);
    }
}
