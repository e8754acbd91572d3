//! Makes the steps of one sync, and gathers what is wrong after each.

use indexmap::IndexSet;

use super::handover::Doubt;
use super::moment::{End, Moment};
use super::order::Order;
use super::risk::Risk;
use super::stalls::Sync;
use super::{handover, misfit, supports};
use crate::applier::Ordering;
use crate::change::revision::Revision;
use crate::gatekeeper::Class;
use crate::live::LiveId;

pub fn risks(from: &Revision, to: &Revision, order: Order) -> Vec<Risk> {
    let (sync, ends) = (Sync { order, from, to }, [from, to].map(End::new));
    let mut found = [sync.risks(), misfit::lasting(&ends)].concat();
    for (step, [before, stored]) in states(from, to, order) {
        // Flux tries all of a Kustomization before it applies any of it.
        let judging =
            if order.ordering == Ordering::FluxKustomizations { &before } else { &stored };
        for risk in
            gaps(&Moment::in_a_sync(&ends, &stored)).into_iter().chain(sync.denials(&step, judging))
        {
            if !risk.is_among(&found) {
                found.push(risk);
            }
        }
    }
    found
}

/// The pairs of an altered check and a later one, each once.
pub fn doubts(from: &Revision, to: &Revision, order: Order) -> IndexSet<Doubt> {
    let ends = [from, to].map(End::new);
    let states = states(from, to, order);
    states
        .flat_map(|(_, [_, stored])| handover::doubts(&Moment::in_a_sync(&ends, &stored)))
        .collect()
}

/// Each step, with what is stored before and after it.
fn states<'r>(
    from: &'r Revision,
    to: &'r Revision,
    order: Order,
) -> impl Iterator<Item = (Vec<&'r LiveId>, [Revision; 2])> {
    order.steps(from, to).into_iter().scan(from.clone(), |stored, step| {
        let before = stored.clone();
        for id in &step {
            stored.set(id, to.get(id));
            if id.class() == Class::Template && to.get(id).is_none() {
                before.constraints_of(id).for_each(|(orphan, _)| stored.set(orphan, None));
            }
        }
        Some((step, [before, stored.clone()]))
    })
}

/// Where a state can give a verdict that neither end gives.
pub(super) fn gaps(moment: &Moment<'_>) -> Vec<Risk> {
    let misfits = misfit::risks(moment);
    let handovers =
        handover::risks(moment, &misfits.iter().flat_map(Risk::involved).collect::<Vec<_>>());
    [misfits, handovers, supports::risks(moment)].concat()
}
