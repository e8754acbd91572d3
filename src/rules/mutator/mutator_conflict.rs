//! Gatekeeper accepts two mutators that disagree about a field's shape, and then runs neither.

use crate::finding::Findings;
use crate::gatekeeper::Class;
use crate::gatekeeper::mutator::conflicts;
use crate::gatekeeper::versions::{Feature, SET_THE_KEY};
use crate::krm::config_sync::is_for_every_cluster;
use crate::rules::Context;
use crate::yaml::Path;

pub fn run(cx: &Context<'_>, out: &mut Findings) {
    let mutators: Vec<_> =
        cx.graph.of_class(Class::Mutator).filter(|(_, each)| is_for_every_cluster(each)).collect();
    let among = |knows_operations| conflicts(mutators.iter().map(|it| it.1.node), knows_operations);
    let knows_operations = cx.install().versions.has(Feature::MutatorOperations);
    let certain = among(knows_operations.unwrap_or(true));
    let is_in_doubt = knows_operations.is_none() && !cx.config.learns_the_version;
    let mut possible = if is_in_doubt { among(false) } else { Vec::new() };
    possible.retain(|each| certain.iter().all(|other| other.later != each.later));
    for (conflict, is_certain) in
        certain.iter().map(|it| (it, true)).chain(possible.iter().map(|it| (it, false)))
    {
        let ((later, _), (earlier, _)) = (mutators[conflict.later], mutators[conflict.earlier]);
        let other = cx.graph.id(earlier);
        let place = (later, Path::of(&["spec", "location"]));
        let what = format!("will stop both this mutator and {other}: {}", conflict.reason);
        let help = "correct the location that does not fit the kind";
        let finding = match is_certain {
            true => out.error(place, format!("Gatekeeper {what}"), help),
            false => out.warning(
                place,
                format!("before {}, Gatekeeper {what}", Feature::MutatorOperations.since()),
                format!("{SET_THE_KEY}; if it is such a version, {help}"),
            ),
        };
        finding.related = Some(earlier);
    }
}
