//! Holds the package to the version of Gatekeeper that the cluster runs.

use crate::change::{Problem, Revision};
use crate::cluster::Session;
use crate::deploy::{Gatekeepers, Plan};
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::gatekeeper::admission_policy::AdmissionPolicy;
use crate::gatekeeper::versions::Versions;
use crate::gatekeeper::webhook::{VALIDATING, Webhook};
use crate::live::LiveId;
use crate::policy::{Install, misfits};

#[derive(Default)]
pub struct Fit {
    /// Those that the deploy leaves running.
    pub versions: Versions,
    pub problems: Vec<Problem>,
    pub warnings: Vec<(LiveId, String)>,
}

/// Stands in for the rule `gatekeeper-version`.
pub async fn check(session: &Session<'_>, plan: &Plan<'_>) -> Fit {
    let (graph, install) = (plan.graph, Install::new(plan.graph));
    let with_cel = plan
        .sent_of(Class::Template)
        .find(|&ix| AdmissionPolicy::of(graph.package[ix].node).is_some());
    let Some(concerned) = with_cel.or_else(|| plan.sent_of(Class::Mutator).next()) else {
        return Fit { versions: install.versions, ..Fit::default() };
    };
    let Gatekeepers { running, before, after } = Gatekeepers::read(session, plan).await;
    let mut fit = Fit { versions: after, ..Fit::default() };
    if let Some((found, given)) = running.version().zip(after.version())
        && before == after
        && !found.has_the_minor_of(given)
    {
        let text = format!(
            "it is checked against Gatekeeper {given}, as gatekeeperVersion says, but the cluster runs {found}"
        );
        fit.warnings.push((Revision::id_of(graph, concerned), text));
    }

    let configurations = match with_cel.filter(|_| install.webhooks.is_empty()) {
        // Without the right, the default webhook is assumed, as it is for files.
        Some(_) => session.list_all(VALIDATING).await.unwrap_or_default(),
        None => Vec::new(),
    };
    let mut exemptions = install.exemptions();
    exemptions.webhooks.extend(configurations.iter().flat_map(Webhook::all_in));
    let is_heeded = |ix| {
        let rule = RuleId::GatekeeperVersion;
        plan.sent.contains(&ix) && !graph.ignores(ix, rule) && !graph.config.ignore.contains(&rule)
    };
    let runs = running.version().filter(|_| before == after);
    let runs = runs.map(|version| format!(" (the cluster runs {version})")).unwrap_or_default();
    let fails_on_warning = graph.config.fails_on_warning(RuleId::GatekeeperVersion);
    for (ix, misfit) in misfits(graph, after, &exemptions).into_iter().filter(|it| is_heeded(it.0))
    {
        let (id, text) = (Revision::id_of(graph, ix), misfit.problem + &runs);
        match misfit.is_error || fails_on_warning {
            true => fit.problems.push(Problem::new(id, text, misfit.help)),
            false => fit.warnings.push((id, format!("{text}; {}", misfit.help))),
        }
    }
    fit
}
