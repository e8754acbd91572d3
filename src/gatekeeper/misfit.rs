//! Policy that one version of Gatekeeper refuses, or takes for something else.

use super::action::{self, Point};
use super::admission_policy::{AdmissionPolicy, Binding};
use super::code::{Located, Target};
use super::mutator::Operations;
use super::versions::{Feature, SET_THE_KEY, Versions};
use super::webhook::{OPERATIONS, lists};
use super::{Class, Exemptions};
use crate::krm::Object;
use crate::yaml::Path;

pub struct Misfit {
    pub field: Path,
    pub problem: String,
    pub help: String,
    /// Whether the policy is sure to be refused, or to enforce something else.
    pub is_error: bool,
}

/// `None` if no version has the fault. `affects` is `None` if only some may.
fn misfit(affects: Option<bool>, field: Path, problem: String, help: &str) -> Option<Misfit> {
    let help = match affects {
        Some(false) => return None,
        Some(true) => help.to_owned(),
        None => format!("{SET_THE_KEY}; if it is such a version, {help}"),
    };
    Some(Misfit { field, problem, help, is_error: affects.is_some() })
}

fn as_warning(misfit: Misfit) -> Misfit {
    Misfit { is_error: false, ..misfit }
}

/// Those of a template or a mutator.
pub fn of(object: &Object<'_>, versions: Versions, exemptions: &Exemptions<'_>) -> Vec<Misfit> {
    match Class::of(object) {
        Class::Mutator => mutator_operations(object, versions).into_iter().collect(),
        Class::Template => template_operations(object, versions, exemptions).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn mutator_operations(mutator: &Object<'_>, versions: Versions) -> Option<Misfit> {
    let spec = Located { field: Path::of(&["spec"]), node: mutator.node.get("spec")? };
    let entries = spec.items("applyTo");
    let listed = entries.filter_map(|it| Some((Operations::of(it.node), it.get("operations")?)));
    let (operations, written) = listed.min_by_key(|(it, _)| *it == Operations::BOTH)?;
    let feature = Feature::MutatorOperations;
    let (lacks, help) = (versions.has(feature).map(|has| !has), "remove it, or upgrade Gatekeeper");
    let problem = format!("{feature}; an earlier one refuses the field, or drops it");
    match operations {
        Operations::BOTH => misfit(lacks, written.field, problem, help).map(as_warning),
        _ => misfit(lacks, written.field, problem + " and mutates on both CREATE and UPDATE", help),
    }
}

fn template_operations(
    template: &Object<'_>,
    versions: Versions,
    exemptions: &Exemptions<'_>,
) -> Option<Vec<Misfit>> {
    let written = Target::of(template.node)?.0.get("operations")?;
    let (policy, listed) = (AdmissionPolicy::of(template.node)?, written.node.texts_at(&[]));
    if listed.is_empty() {
        return None;
    }
    let has_policy = |is_scoped| {
        versions.answer(|it| {
            policy.exists(|feature| it.has(feature)) && it.has(Feature::PolicyScope) == is_scoped
        })
    };
    let mut found = Vec::new();
    let webhooks = exemptions.webhooks_or_default();
    let is_disjoint = webhooks.iter().flat_map(|webhook| &webhook.rules).any(|rule| {
        !OPERATIONS.iter().any(|it| lists(&listed, Some(it)) && lists(&rule.operations, Some(it)))
    });
    if is_disjoint {
        let is_assumed = exemptions.webhooks.is_empty();
        let problem = format!(
            "from {}, or with --sync-vap-enforcement-scope, Gatekeeper refuses this CEL template: a rule of its {}webhook has none of these operations",
            Feature::PolicyScope.since(),
            if is_assumed { "default " } else { "" },
        );
        let help = "add one of them to each rule of the webhook, or set generateVAP to false";
        let refusal = misfit(has_policy(true), written.field.clone(), problem, help);
        found.extend(refusal.map(|it| if is_assumed { as_warning(it) } else { it }));
    }
    if let Some(other) = ["CREATE", "UPDATE"].into_iter().find(|it| !lists(&listed, Some(it))) {
        let problem = format!(
            "before Gatekeeper {}, the API server runs this CEL on {other} too, whatever is listed here",
            Feature::PolicyScope.since()
        );
        let help = "test request.operation in a match condition, or set generateVAP to false";
        found.extend(misfit(has_policy(false), written.field, problem, help).map(as_warning));
    }
    Some(found)
}

/// For a constraint that has the name of one of another kind. Each comes with its template.
pub fn of_namesake(both: [[&Object<'_>; 2]; 2], versions: Versions) -> Option<Misfit> {
    let [own, other] =
        both.map(|[constraint, template]| Binding::of(constraint.node, template.node));
    let (own, other, [[constraint, _], [namesake, _]]) = (own?, other?, both);
    let at_webhook = action::strongest(constraint.node, &[Point::Webhook]);
    if at_webhook.is_some_and(|action| !action.is_weaker_than(own.action)) {
        return None;
    }
    let feature = Feature::BindingPerKind;
    let is_shared = versions.answer(|it| {
        !it.has(feature) && [own, other].iter().all(|each| each.exists(|feature| it.has(feature)))
    });
    let problem = format!(
        "this constraint relies on its binding, and can lose it to the {} of the same name: {feature}",
        namesake.kind()
    );
    misfit(is_shared, Path::of(&["metadata", "name"]), problem, "rename one of the two")
}
