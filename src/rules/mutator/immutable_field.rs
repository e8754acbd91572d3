//! A mutator that also runs on updates changes Pods that are older than itself. The API server refuses
//! that, and so every update of such a Pod, the removal of a finalizer too.

use crate::change::effect::is_fixed_in_a_pod;
use crate::engine::Step;
use crate::finding::{Findings, Lack, RuleId, counted};
use crate::gatekeeper::location::Location;
use crate::gatekeeper::mutator::applications;
use crate::gatekeeper::versions::Feature;
use crate::gatekeeper::webhook::Request;
use crate::gatekeeper::{Class, Criteria, Source};
use crate::krm::{GroupKind, Object};
use crate::policy::kinds::steps_of;
use crate::rules::Context;
use crate::schema::placeholder::settled;
use crate::yaml::Path;

const LOCATION: [&str; 2] = ["spec", "location"];
const POD: GroupKind<'static> = GroupKind::new("", "Pod");

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mutators = cx.graph.of_class(Class::Mutator);
    let mut freezing = mutators
        .filter(|(ix, it)| !cx.graph.ignores(*ix, RuleId::ImmutableField) && freezes_pods(cx, it));
    let Some((first, _)) = freezing.next() else { return };
    let update = Request {
        operation: Some("UPDATE"),
        group: Some(""),
        plural: Some("pods"),
        ..Request::default()
    };
    if cx.exemptions().mutating.as_ref().is_some_and(|all| !all.iter().any(|it| it.takes(update))) {
        return;
    }
    let others = match freezing.count() {
        0 => String::new(),
        more => format!(", like {} in this package,", counted(more, "other")),
    };
    let message = format!(
        "this mutator{others} sets an immutable field on updates too, so a Pod that is older than it can no longer be updated, or lose a finalizer"
    );
    let help = format!(
        "from Gatekeeper {}, add `operations: [CREATE]` to its applyTo; before that, take UPDATE of pods out of the mutating webhook",
        Feature::MutatorOperations.since()
    );
    out.warning((first, Path::of(&LOCATION)), message, help).lack = Some(Lack::CreationOnly);
}

fn freezes_pods(cx: &Context<'_>, mutator: &Object<'_>) -> bool {
    let criteria = Criteria::of(mutator.node);
    let location =
        mutator.node.dig(&LOCATION).and_then(settled).and_then(|it| it.parse::<Location>().ok());
    applications(mutator.node)
        .any(|(gvk, when)| gvk.group_kind() == POD && when.include(Some("UPDATE")))
        && criteria.selects_kind(POD)
        && criteria.source != Some(Source::Generated)
        && location.map(|it| steps_of(&it)).is_some_and(|steps| {
            is_fixed_in_a_pod(&Vec::from_iter(steps.iter().filter_map(Step::key)).join("."))
                && cx.kinds.get(&cx.graph, POD).is_some_and(|pod| pod.has(&steps))
        })
}
