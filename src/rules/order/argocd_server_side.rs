//! Under server-side apply or diff, Argo CD holds a constraint to the live schema before it syncs
//! anything, and so never gets to the template that would change that schema.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::krm::argocd::{self, SYNC_OPTIONS};
use crate::krm::{GroupKind, Object, annotations};
use crate::rules::Context;
use crate::yaml::Path;

const APPLICATION: GroupKind<'static> = GroupKind::new("argoproj.io", "Application");
const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
const APPLY: &str = "ServerSideApply=true";
const APPLICATION_OPTIONS: [&str; 3] = ["spec", "syncPolicy", "syncOptions"];

/// The field that turns one of the two on.
fn switch(object: &Object<'_>, class: Option<Class>) -> Option<Path> {
    let compares = || {
        object.annotation(COMPARE_OPTIONS).is_some_and(|all| all.contains("ServerSideDiff=true"))
    };
    match (class, object.group_kind) {
        (Some(Class::Constraint), _)
            if argocd::sync_options(object).any(|option| option == APPLY) =>
        {
            Some(annotations::path(SYNC_OPTIONS))
        }
        (_, APPLICATION) if object.node.texts_at(&APPLICATION_OPTIONS).contains(&APPLY) => {
            Some(Path::of(&APPLICATION_OPTIONS))
        }
        (_, APPLICATION) if compares() => Some(annotations::path(COMPARE_OPTIONS)),
        _ => None,
    }
}

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    if !cx.graph.of_class(Class::Constraint).any(|(ix, _)| cx.graph.template_of(ix).is_some()) {
        return;
    }
    let mut switches = cx
        .package
        .objects()
        .filter_map(|(ix, object)| Some((ix, switch(object, cx.graph.class(ix))?)));
    if let Some(place) = switches.next() {
        let message = "with server-side apply or diff, a commit that adds a schema field together with its parameter stops every sync";
        let help = "sync the template in one commit and its constraints in the next, or turn the option off for the policy";
        out.warning(place, message, help);
    }
}
