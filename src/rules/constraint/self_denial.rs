//! A package whose policies deny its own workloads or Namespaces deploys once at best.

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::engine::Obstacle;
use crate::finding::{Findings, RuleId};
use crate::gatekeeper::versions::SET_THE_KEY;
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
        let related = cx.graph.find(constraint);
        let does_config_hold =
            related.is_none_or(|it| cx.denies_despite_exemptions(it) == Some(false));
        let finding = if gatekeeper::has_install_label(object) {
            let message = format!(
                "{constraint} would deny {what}, which is part of Gatekeeper's own install: {why}"
            );
            let place = if does_config_hold {
                "its Config or its webhook"
            } else {
                "the constraint's match"
            };
            let help = format!(
                "exclude Gatekeeper's namespace in {place}, or Gatekeeper can be neither upgraded nor restarted"
            );
            out.warning(ix, message, help)
        } else {
            let or_config = if does_config_hold { " or in Gatekeeper's Config" } else { "" };
            let help =
                format!("correct the object, or exempt it in the constraint's match{or_config}");
            out.warning(ix, format!("{constraint} would deny {what}: {why}"), help)
        };
        finding.related = related;
    }
    by_version(cx, out);
}

/// Each policy once, with the first object.
fn by_version(cx: &Context<'_>, out: &mut Findings) {
    let mut seen = HashSet::default();
    let verdicts = cx.own_objects().verdicts.iter();
    for verdict in verdicts.filter(|it| !cx.graph.ignores(it.object, RuleId::SelfDenial)) {
        for (policy, obstacle) in &verdict.judgement.unjudged {
            let id = gatekeeper::identity(policy);
            if let Obstacle::Version(feature) = obstacle
                && seen.insert(id)
            {
                let kind = cx.package[verdict.object].kind();
                let message =
                    format!("whether {id} denies this {kind} depends on the version: {feature}");
                out.warning(verdict.object, message, SET_THE_KEY).related = cx.graph.find(id);
            }
        }
    }
}
