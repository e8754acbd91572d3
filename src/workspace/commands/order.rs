//! Whether a controller can apply what an overlay builds to. Neither Flux nor Argo CD runs gatefold.

use crate::applier::Ordering;
use crate::finding::{Finding, Findings, Place, RuleId};
use crate::gatekeeper::Class;
use crate::graph::Graph;
use crate::krm::RelPath;
use crate::rules::RuleSet;
use crate::workspace::{Loaded, Settings, Target};

/// `built` is what the overlay in `folder` of its package gave.
pub fn findings<'t>(
    built: &'t Target,
    folder: &RelPath,
    settings: &Settings,
) -> anyhow::Result<(Loaded<'t>, Vec<Finding>)> {
    let loaded = built.load(settings)?;
    let help = |loaded: &Loaded<'_>| help(built, loaded, folder, settings);
    match loaded.config.applier().ordering {
        Ordering::DependsOn | Ordering::Commands => Ok((loaded, Vec::new())),
        Ordering::FluxKustomizations => {
            let mut out = Findings::new(RuleId::Flux);
            if let Some(place) = beside_its_template(&loaded) {
                let message = "this overlay builds to a constraint together with its template, and Flux applies neither while the constraint's kind is missing";
                out.error(place, message, help(&loaded));
            }
            Ok((loaded, out.found))
        }
        Ordering::SyncWaves => {
            let (loaded, mut out) =
                (loaded.under(RuleSet::CheckingWaves), Findings::new(RuleId::ArgocdOrder));
            let found = loaded.analyse().outcome.findings;
            let Some(first) = found.iter().find(|finding| finding.is_fix) else {
                return Ok((loaded, found));
            };
            let message = "this overlay builds to objects without the sync waves or options that Argo CD needs to put policy in force first";
            out.error(first.place.clone(), message, help(&loaded));
            Ok((loaded, out.found))
        }
    }
}

fn beside_its_template(Loaded { package, config }: &Loaded<'_>) -> Option<Place> {
    let graph = Graph::new(package, config);
    let mut constraints = graph.of_class(Class::Constraint).map(|(ix, _)| ix);
    let is_paired = |ix: &_| graph.template_of(*ix).is_some() && !graph.ignores(*ix, RuleId::Flux);
    constraints.find(is_paired).filter(|_| config.split()).map(Place::from)
}

fn help(built: &Target, loaded: &Loaded<'_>, folder: &RelPath, settings: &Settings) -> String {
    let invocation = settings.invocation(&loaded.package, &built.member.path, &built.member);
    let command = invocation.rendering(folder, &loaded.config);
    format!("run `{command}`, and have that folder applied instead")
}
