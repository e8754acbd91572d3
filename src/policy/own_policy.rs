//! The constraints that name no kind, and so also judge the policy itself.

use super::Install;
use crate::engine::judge::{PolicySet, Surroundings, Venue, placed};
use crate::gatekeeper::action::{Action, Point, takes};
use crate::gatekeeper::code::Engine;
use crate::gatekeeper::{self, Class, Criteria};
use crate::graph::Graph;
use crate::krm::ObjectIx;

/// Those that deny an edit of themselves, or of their template.
pub fn self_denying<'a>(graph: &Graph<'a>, install: &Install<'a>) -> Vec<ObjectIx> {
    let denies_itself = |ix: ObjectIx| {
        let own = [&graph.package[ix], &graph.package[graph.template_of(ix)?]];
        let criteria = Criteria::of(own[0].node);
        if !takes(own[0].node, Action::Deny, Point::Webhook)
            || !own.iter().any(|it| criteria.selects_kind(it.group_kind))
            || gatekeeper::match_kinds(own[0].node)
                .iter()
                .any(|it| !it.groups_or_star().contains(&"*"))
        {
            return None;
        }
        let mut policies = PolicySet::new(&own, Venue::Package, Engine::Cel);
        (policies.exemptions, policies.versions) = (install.exemptions(), install.versions);
        policies.constraints.retain(|it| !it.depends_on_cluster());
        let is_denied = |object| {
            !policies.judge(&placed(object, ""), &Surroundings::default()).violations.is_empty()
        };
        own.into_iter().any(is_denied).then_some(ix)
    };
    graph.of_class(Class::Constraint).filter_map(|(ix, _)| denies_itself(ix)).collect()
}
