//! A policy must not come into force without the Provider that it asks.

use std::collections::BTreeSet;

use crate::change::{Problem, Revision};
use crate::cluster::Session;
use crate::deploy::Plan;
use crate::finding::RuleId;
use crate::gatekeeper::{Class, PROVIDER, provider};
use crate::live::{self, LiveId};

/// `removals` is what the deploy prunes. Also returns what could not be looked at.
pub async fn check(
    session: &Session<'_>,
    plan: &Plan<'_>,
    removals: &BTreeSet<LiveId>,
) -> (Vec<Problem>, Vec<(LiveId, String)>) {
    let (graph, rule) = (plan.graph, RuleId::MissingProvider);
    let used = plan.sent_of(Class::Constraint).filter_map(|ix| graph.template_of(ix));
    let mut askers: BTreeSet<_> = plan.sent_of(Class::Mutator).chain(used).collect();
    askers.retain(|&ix| !graph.ignores(ix, rule) && !graph.config.ignore.contains(&rule));
    let own = plan.sent_of(Class::Setting).map(|ix| &graph.package[ix]);
    let own: Vec<_> = own.filter(|it| it.group_kind == PROVIDER).map(|it| it.name).collect();
    let mut asked = Vec::new();
    for ix in askers {
        let names = provider::asked_by(&graph.package[ix]).into_iter().map(|(name, _)| name);
        let others = names.filter(|name| !own.contains(&name.as_str()));
        asked.extend(others.map(|name| (Revision::id_of(graph, ix), name)));
    }
    if asked.is_empty() {
        return Default::default();
    }
    let Ok(mut found) = session.list_all(PROVIDER).await else {
        let unseen = |name| {
            format!(
                "whether its Provider {name:?} is live is not known, since Providers cannot be listed"
            )
        };
        return (Vec::new(), asked.into_iter().map(|(id, name)| (id, unseen(name))).collect());
    };
    found.retain(|it| !removals.contains(&LiveId::of(it)));
    asked.retain(|(_, name)| found.iter().all(|it| live::name(it) != name));
    let problem = |(id, name)| {
        let text = format!(
            "there would be no Provider {name:?}, so it would get an error for each object"
        );
        Problem::new(id, text, "install that Provider first, or add it to the package")
    };
    (asked.into_iter().map(problem).collect(), Vec::new())
}
