//! A policy that asks for more than Gatekeeper's rewritten webhook lets it see.

use crate::admission::{Catalog, RESTRICTED, is_restricted};
use crate::finding::{Findings, listing};
use crate::gatekeeper::{self, Class, Criteria, Selector};
use crate::krm::GroupKind;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let narrowed = |mutates| {
        cx.rewrites
            .all
            .iter()
            .find(|found| found.hook.serves_gatekeeper() && found.hook.mutates == mutates)
    };
    let (mutation, validation) = (narrowed(true), narrowed(false));
    for (ix, policy) in cx.graph.deployed() {
        let (class, exempt) = match (cx.graph.class(ix), mutation, validation) {
            (Some(class @ Class::Mutator), Some(webhook), _)
            | (Some(class @ (Class::Constraint | Class::Expansion)), _, Some(webhook)) => {
                (class, &webhook.skipped)
            }
            _ => continue,
        };
        if class == Class::Constraint && cx.denies_despite_exemptions(ix) == Some(true) {
            continue;
        }
        for selector in gatekeeper::selectors(policy.node, class) {
            if let Some((unseen, help)) = unseen(&cx.rewrites.catalog, &selector) {
                out.warning(
                    (ix, selector.field),
                    format!("this policy can no longer fire on {unseen}"),
                    help,
                );
            }
        }
        let field = ["spec", "match", "namespaces"];
        let criteria = Criteria::of(policy.node);
        let skipped: Vec<_> = exempt
            .iter()
            .filter(|name| !criteria.namespaces.is_empty() && criteria.lists_namespace(name))
            .collect();
        if !skipped.is_empty() {
            let message = format!("this policy can no longer fire in {}", listing(skipped, "or"));
            let help = "take the namespace out of the policy, or out of exemptNamespaces and the webhook's selector";
            out.warning((ix, Path::of(&field)), message, help);
        }
    }
}

fn unseen(catalog: &Catalog<'_>, selector: &Selector<'_>) -> Option<(String, &'static str)> {
    let groups = selector.groups_or_star();
    if selector.kinds.is_empty() {
        let is_complete = |group: &&str| {
            catalog.is_built_in(group) && RESTRICTED.iter().all(|entry| entry.0 != *group)
        };
        let unseen =
            "every kind that it selects: the webhook now sees only the resources that it names";
        let help = "list the kinds that it is meant for, and gatefold will keep them covered";
        return (!groups.iter().all(is_complete)).then(|| (unseen.to_owned(), help));
    }
    let is_lost = |kind: &&&str| {
        let known = groups.iter().flat_map(|group| catalog.resources_of(GroupKind { group, kind }));
        **kind == "NodeProxyOptions"
            || known.into_iter().any(|known| is_restricted(known.group_kind.group, known.plural))
    };
    let lost: Vec<_> = selector.kinds.iter().filter(is_lost).collect();
    let help = "GKE Autopilot lets no webhook see these; enforce this another way, or take them out of the policy";
    (!lost.is_empty()).then(|| (listing(lost, "or"), help))
}
