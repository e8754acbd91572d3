//! Turns a rendered package into the steps that deploy it. Runs nothing.

use super::wait::Policy;
use super::{Tool, refusals};
use crate::config::Stage;
use crate::finding::counted;
use crate::gatekeeper::{Class, Template};
use crate::graph::marks::Generated;
use crate::graph::{Graph, Layout, Role};
use crate::krm::{GroupKind, ObjectIx, RelPath};
use crate::yaml::{self, Style};

pub enum Step {
    Apply {
        tool: Tool,
        what: String,
        manifests: String,
    },
    WaitForTemplates(Vec<Policy>),
    WaitForConstraints(Vec<Policy>),
    /// Something that the user may expect to be sent, and why it is not.
    Skip(String),
}

/// The wait for the package's templates.
pub fn templates(graph: &Graph<'_>) -> Vec<Step> {
    let is_for_kpt = graph.inventories().next().is_some();
    let objects: Vec<_> =
        graph.in_order().into_iter().filter(|&ix| is_for_kpt || is_listed(graph, ix)).collect();
    wait_for_templates(graph, &objects).into_iter().collect()
}

pub fn steps(graph: &Graph<'_>, layout: &Layout, tool: Option<Tool>) -> Result<Vec<Step>, String> {
    let folder = if layout.is_per_stage { Stage::Post.folder() } else { RelPath::default() };
    let inventory = graph.inventory_in(&folder);
    let tool = tool.unwrap_or(if graph.inventories().next().is_some() {
        Tool::Kpt
    } else {
        Tool::Kubectl
    });
    let inventory = match (tool, inventory) {
        (Tool::Kubectl, _) => refusals::for_kubectl(graph).map(|()| None)?,
        (Tool::Kpt, Some(inventory)) => refusals::for_kpt(graph).map(|()| Some(inventory))?,
        (Tool::Kpt, None) => {
            return Err(format!(
                "kpt needs an inventory in {folder}/: run `kpt live init` there, or use --with kubectl"
            ));
        }
    };
    let (objects, unlisted): (Vec<_>, Vec<_>) =
        graph.in_order().into_iter().partition(|&ix| tool == Tool::Kpt || is_listed(graph, ix));
    let (pre, post): (Vec<_>, Vec<_>) =
        objects.iter().partition(|&&ix| graph.stage(ix) == Stage::Pre);
    let mut steps = skipped(graph, &unlisted);
    match graph
        .inventory_in(&Stage::Pre.folder())
        .filter(|_| inventory.is_some() && layout.is_per_stage)
    {
        Some(own) => steps.push(kpt(graph, "pre", own, &pre)),
        None => steps.extend(pre_with_kubectl(graph, &pre)),
    }
    steps.extend(wait_for_templates(graph, &pre));
    match inventory {
        Some(inventory) if layout.is_per_stage => steps.push(kpt(graph, "post", inventory, &post)),
        Some(inventory) => {
            steps.push(kpt(graph, "the whole package", inventory, &objects));
        }
        None => steps.extend(kubectl(graph, "post", &post)),
    }
    steps.extend(wait_for_templates(graph, &post));
    let constraints = objects
        .iter()
        .filter(|&&ix| graph.class(ix) == Some(Class::Constraint))
        .map(|&ix| &graph.package[ix]);
    let constraints: Vec<_> = constraints
        .map(|found| Policy { kind: found.kind().to_owned(), name: found.name.to_owned() })
        .collect();
    steps.extend((!constraints.is_empty()).then_some(Step::WaitForConstraints(constraints)));
    Ok(steps)
}

fn is_listed(graph: &Graph<'_>, ix: ObjectIx) -> bool {
    !graph.listing.is_kept_by_user
        || graph.package[ix].file.as_ref().is_some_and(|file| graph.listing.reaches(file))
}

fn skipped(graph: &Graph<'_>, unlisted: &[ObjectIx]) -> Vec<Step> {
    let incomplete =
        graph.with_role(Role::Incomplete).filter(|(_, object)| object.is_nearly_complete());
    let incomplete = incomplete.map(|(ix, _)| (ix, "it lacks an apiVersion, a kind or a name"));
    let all = unlisted.iter().map(|&ix| (ix, "no kustomization lists it")).chain(incomplete);
    all.map(|(ix, why)| {
        Step::Skip(format!("{} in {}: {why}", graph.id(ix), graph.package.source_of(ix).label))
    })
    .collect()
}

fn pre_with_kubectl(graph: &Graph<'_>, pre: &[ObjectIx]) -> Vec<Step> {
    // Gatekeeper makes the real CRD, and would contest the stand-in's fields.
    let wanted = pre
        .iter()
        .copied()
        .filter(|&ix| Generated::of(&graph.package[ix]) != Some(Generated::StandInCrd));
    let (first, mut rest): (Vec<_>, Vec<_>) =
        wanted.partition(|&ix| matches!(graph.class(ix), Some(Class::Crd | Class::Namespace)));
    // A webhook that fails closed must not be registered before its pods exist: if the deploy
    // stopped in between, it would block the next one.
    rest.sort_by_key(|&ix| graph.package[ix].kind().ends_with("WebhookConfiguration"));
    let name = if first.is_empty() { "pre" } else { "the rest of pre" };
    kubectl(graph, "CRDs and Namespaces", &first)
        .into_iter()
        .chain(kubectl(graph, name, &rest))
        .collect()
}

fn wait_for_templates(graph: &Graph<'_>, objects: &[ObjectIx]) -> Option<Step> {
    let templates = objects
        .iter()
        .filter(|&&ix| graph.class(ix) == Some(Class::Template))
        .map(|&ix| &graph.package[ix]);
    let policy = |found| Policy {
        kind: Template(found).kind().unwrap_or(found.name).to_owned(),
        name: found.name.to_owned(),
    };
    let templates: Vec<_> = templates.map(policy).collect();
    (!templates.is_empty()).then_some(Step::WaitForTemplates(templates))
}

fn kubectl(graph: &Graph<'_>, name: &str, objects: &[ObjectIx]) -> Option<Step> {
    let what = format!("{name} ({})", counted(objects.len(), "object"));
    (!objects.is_empty()).then(|| Step::Apply {
        tool: Tool::Kubectl,
        what,
        manifests: manifests(graph, objects),
    })
}

/// Even with no objects there is a step: kpt then prunes.
fn kpt(graph: &Graph<'_>, name: &str, inventory: ObjectIx, objects: &[ObjectIx]) -> Step {
    // kpt has always applied an unmarked ConfigMap below its inventory, even one that configures a
    // function. Leaving it out would prune it.
    let folder = graph.package[inventory].folder().unwrap_or_default();
    let configs = graph.with_role(Role::FunctionConfig).filter(|(_, config)| {
        config.group_kind == GroupKind::CONFIG_MAP
            && !config.is_local_config()
            && config.file.as_ref().is_some_and(|file| file.below(folder.as_str()).is_some())
    });
    let objects: &[_] =
        &objects.iter().copied().chain(configs.map(|(ix, _)| ix)).collect::<Vec<_>>();
    let what = format!("{name} ({})", counted(objects.len(), "object"));
    Step::Apply {
        tool: Tool::Kpt,
        what,
        manifests: manifests(graph, &[inventory]) + &manifests(graph, objects),
    }
}

/// Written anew, so that no alias, encoding or scalar spelling is left for the tool to interpret.
fn manifests(graph: &Graph<'_>, objects: &[ObjectIx]) -> String {
    let documents = objects
        .iter()
        .map(|&ix| yaml::to_block(&graph.package[ix].node.to_json(), Style::default()));
    documents.map(|document| format!("---\n{document}")).collect()
}
