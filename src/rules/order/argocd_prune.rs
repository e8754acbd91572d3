//! Argo CD must prune last, or an old policy goes before the one that replaces it is in force. It
//! must then prune in the background too, or Gatekeeper denies the removal of a constraint's finalizer.

use crate::finding::{Findings, Place, RuleId};
use crate::gatekeeper::Class;
use crate::krm::annotations;
use crate::krm::argocd::{self, PRUNE_IN_BACKGROUND, PRUNE_LAST, SYNC_OPTIONS};
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let policy = cx.graph.of_class(Class::Template).chain(cx.graph.of_class(Class::Constraint));
    if policy.clone().next().is_none() {
        return;
    }
    let annotated = policy.filter(|(ix, object)| {
        argocd::has_sync_option(object, PRUNE_LAST) && !cx.graph.ignores(*ix, RuleId::ArgocdPrune)
    });
    let annotated = annotated.map(|(ix, _)| (ix, annotations::path(SYNC_OPTIONS))).next();
    let stuck = format!(
        "with {PRUNE_LAST} and no {PRUNE_IN_BACKGROUND}, a template that is pruned stays Terminating for good"
    );
    let both =
        format!("give the Application both sync options, {PRUNE_LAST} and {PRUNE_IN_BACKGROUND}");
    let applications = cx.graph.applications();
    if let Some(place) = annotated.clone().filter(|_| applications.is_empty()) {
        out.warning(
            place,
            stuck.clone(),
            format!("{both}; the second has no effect as an annotation"),
        );
    }
    for own in applications.iter().filter(|own| !cx.graph.ignores(own.object, RuleId::ArgocdPrune))
    {
        let (application, place) =
            (&own.application, (own.object, own.application.options_field()));
        let help = format!(
            "{both}; if it does not sync this policy, annotate it with gatefold/ignore: {}",
            out.rule
        );
        let last = application.prunes_last().then(|| place.clone()).or(annotated.clone());
        if let Some((ix, field)) = last.filter(|_| !application.prunes_in_background()) {
            let report = if own.is_sure { Findings::error } else { Findings::warning };
            report(out, Place::Field(ix, field), stuck.clone(), help).related =
                Some(own.object).filter(|it| *it != ix);
        } else if !application.prunes_last() {
            let when = if application.prunes_automatically() {
                "this Application"
            } else {
                "a sync with pruning"
            };
            let message =
                format!("{when} prunes an old policy before the one that replaces it is in force");
            out.warning(place, message, help);
        }
    }
}
