//! Gatekeeper accepts two mutators that disagree about a field's shape, and then runs neither.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::mutator::conflicts;
use crate::krm::config_sync::is_for_every_cluster;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mutators: Vec<_> =
        cx.graph.of_class(Class::Mutator).filter(|(_, each)| is_for_every_cluster(each)).collect();
    for conflict in conflicts(mutators.iter().map(|(_, mutator)| mutator.node)) {
        let ((later, _), (earlier, _)) = (mutators[conflict.later], mutators[conflict.earlier]);
        let other = cx.graph.id(earlier);
        let message =
            format!("Gatekeeper will stop both this mutator and {other}: {}", conflict.reason);
        let help = "correct the location that does not fit the kind";
        out.error((later, Path::of(&["spec", "location"])), message, help).related = Some(earlier);
    }
}
