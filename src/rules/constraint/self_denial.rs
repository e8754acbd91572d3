//! A package whose policies deny its own workloads or Namespaces deploys once at best.

use indexmap::IndexMap;

use crate::finding::Findings;
use crate::gatekeeper::{self, action::Action};
use crate::policy::OwnVerdict;
use crate::rules::Context;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    // One finding for each object and constraint, however many violations there are.
    let mut denials = IndexMap::<_, (bool, Vec<_>)>::new();
    for OwnVerdict { object, judgement, is_of_pods } in &cx.own_objects().verdicts {
        for violation in judgement.violations.iter().filter(|each| each.action == Action::Deny) {
            let key = (*object, gatekeeper::identity(violation.constraint));
            let (first, messages) = denials.entry(key).or_insert((*is_of_pods, Vec::new()));
            messages.extend((first == is_of_pods).then_some(&violation.message));
        }
    }
    for ((ix, constraint), (is_of_pods, messages)) in denials {
        let object = &cx.package[ix];
        let what =
            format!("{}this {}", if is_of_pods { "the Pods of " } else { "" }, object.kind());
        let why = match messages.len() - 1 {
            0 => messages[0].to_string(),
            more => format!("{} (and {more} more)", messages[0]),
        };
        let finding = if gatekeeper::has_install_label(object) {
            let message = format!(
                "{constraint} would deny {what}, which is part of Gatekeeper's own install: {why}"
            );
            let help = "exclude Gatekeeper's namespace in its Config or its webhook, or Gatekeeper can be neither upgraded nor restarted";
            out.warning(ix, message, help)
        } else {
            let help = "correct the object, or exempt it in the constraint's match or in Gatekeeper's Config";
            out.warning(ix, format!("{constraint} would deny {what}: {why}"), help)
        };
        finding.related = cx.graph.find(constraint);
    }
}
