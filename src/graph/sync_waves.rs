//! The graph as Argo CD's sync waves, each of which waits for all of the one before.

use foldhash::HashSet;

use super::Graph;
use crate::config::{Stage, marks};
use crate::finding::RuleId;
use crate::gatekeeper::{self, Class};
use crate::krm::{ObjectIx, argocd};

const POLICY_WAVE: i64 = -1;

pub struct SyncWaves {
    waves: Vec<i64>,
    /// The policy, and all that it needs.
    early: HashSet<ObjectIx>,
}

impl SyncWaves {
    /// Each object's own wave, raised only as far as its needs demand. Where that leaves policy
    /// unordered or behind what it governs, all that has no wave of its own goes ahead of the
    /// default wave.
    pub fn new(graph: &Graph<'_>) -> Self {
        let order = graph.in_order();
        let written: Vec<_> =
            graph.package.objects().map(|(_, object)| argocd::wave(object).unwrap_or(0)).collect();
        let (lowered, early) = lowered(graph, &order, &written);
        let ahead = Self { waves: raised(graph, &order, lowered), early: early.clone() };
        let kept = Self { waves: raised(graph, &order, written.clone()), early };
        let first_governed = kept.first_governed(graph).map(|ix| kept.of(ix));
        let must_move = |&ix: &ObjectIx| {
            let is_unsettled = match graph.class(ix) {
                Some(Class::Constraint) if !argocd::skips_dry_run(&graph.package[ix]) => true,
                Some(Class::Constraint | Class::Template) => kept.of(ix) != written[ix.index()],
                _ => false,
            };
            let is_late = graph.class(ix).is_some_and(Class::is_policy)
                && first_governed.is_some_and(|governed| governed <= kept.of(ix));
            is_unsettled || (is_late && ahead.of(ix) < kept.of(ix))
        };
        let mut ours = order.iter().filter(|ix| !graph.ignores(**ix, RuleId::ArgocdOrder));
        if ours.any(must_move) { ahead } else { kept }
    }

    pub fn of(&self, ix: ObjectIx) -> i64 {
        self.waves[ix.index()]
    }

    /// The last policy to be synced, and an object that it governs and that does not wait for it.
    pub fn late_policy(&self, graph: &Graph<'_>) -> Option<(ObjectIx, ObjectIx)> {
        let is_policy = |ix: &ObjectIx| {
            graph.class(*ix).is_some_and(Class::is_policy)
                && !graph.ignores(*ix, RuleId::ArgocdOrder)
        };
        let policy = synced(graph).filter(is_policy).max_by_key(|&ix| self.of(ix))?;
        let governed = self.first_governed(graph)?;
        (self.of(governed) <= self.of(policy)).then_some((policy, governed))
    }

    fn first_governed(&self, graph: &Graph<'_>) -> Option<ObjectIx> {
        let is_governed =
            |ix: &ObjectIx| !self.early.contains(ix) && graph.class(*ix) != Some(Class::Crd);
        synced(graph).filter(is_governed).min_by_key(|&ix| self.of(ix))
    }
}

/// A hook has a phase of its own.
fn synced<'g>(graph: &'g Graph<'_>) -> impl Iterator<Item = ObjectIx> + 'g {
    let deployed = graph.deployed();
    deployed.filter(|(_, object)| argocd::hook_annotation(object).is_none()).map(|(ix, _)| ix)
}

fn is_install(graph: &Graph<'_>, ix: ObjectIx) -> bool {
    let object = &graph.package[ix];
    gatekeeper::has_install_label(object)
        && !graph.class(ix).is_some_and(Class::is_gatekeepers)
        && argocd::hook_annotation(object).is_none()
}

/// The objects whose wave is just what raising gives when it starts from the default wave. Such a
/// wave says nothing but "after what it needs". gatefold never writes one without also making the
/// constraints skip the dry run, so any other is the user's choice.
fn derived(graph: &Graph<'_>, order: &[ObjectIx], written: &[i64]) -> HashSet<ObjectIx> {
    let skips_dry_run = |ix: ObjectIx| argocd::skips_dry_run(&graph.package[ix]);
    let mut constraints = graph.of_class(Class::Constraint).map(|(ix, _)| ix).peekable();
    if constraints.peek().is_some() && !constraints.any(skips_dry_run) {
        return HashSet::default();
    }
    let may_be_derived = |ix: &ObjectIx| {
        let object = &graph.package[*ix];
        written[ix.index()] > 0
            && object.annotation(argocd::SYNC_WAVE).is_some()
            && argocd::hook_annotation(object).is_none()
            && (graph.class(*ix) != Some(Class::Constraint) || skips_dry_run(*ix))
    };
    let mut derived: HashSet<_> = order.iter().copied().filter(may_be_derived).collect();
    let mut bare = written.to_vec();
    derived.iter().for_each(|ix| bare[ix.index()] = 0);
    let minimal = raised(graph, order, bare);
    derived.retain(|ix| minimal[ix.index()] == written[ix.index()]);
    derived
}

/// Puts what has no wave of its own as late as it can be with all policy still ahead of the default
/// wave. Also returns what belongs there.
fn lowered(
    graph: &Graph<'_>,
    order: &[ObjectIx],
    written: &[i64],
) -> (Vec<i64>, HashSet<ObjectIx>) {
    let (mut waves, derived) = (written.to_vec(), derived(graph, order, written));
    let mut ceilings = vec![None::<i64>; waves.len()];
    let settle = |ceilings: &mut [Option<i64>], waves: &mut [i64]| {
        for &ix in order.iter().rev() {
            let Some(ceiling) = ceilings[ix.index()] else { continue };
            let is_chosen = argocd::has_wave(&graph.package[ix]) && !derived.contains(&ix);
            if !is_chosen && !graph.ignores(ix, RuleId::ArgocdOrder) {
                waves[ix.index()] = ceiling;
            }
            let own = waves[ix.index()].min(ceiling);
            let needs = graph.needs(ix).iter().map(|&need| (need, own - 1));
            for (need, ceiling) in needs.chain(graph.implicit_needs(ix).map(|need| (need, own))) {
                ceilings[need.index()] =
                    Some(ceilings[need.index()].map_or(ceiling, |old| old.min(ceiling)));
            }
        }
    };
    for &ix in order {
        ceilings[ix.index()] = match graph.class(ix) {
            Some(class) if class.is_policy() => Some(POLICY_WAVE),
            Some(class) if class.is_gatekeepers() => Some(POLICY_WAVE - 1),
            _ => None,
        };
    }
    settle(&mut ceilings, &mut waves);
    let gatekeepers =
        order.iter().filter(|&&ix| graph.class(ix).is_some_and(Class::is_gatekeepers));
    let before_gatekeepers =
        gatekeepers.map(|ix| waves[ix.index()]).fold(POLICY_WAVE - 1, i64::min) - 1;
    // Its pods may need anything in their namespace, and would hold up every later wave without it.
    let homes: HashSet<_> = order
        .iter()
        .filter(|&&ix| is_install(graph, ix))
        .filter_map(|&ix| graph.id(ix).namespace)
        .collect();
    for &ix in order.iter().filter(|&&ix| !graph.class(ix).is_some_and(Class::is_gatekeepers)) {
        let is_beside_it = graph.id(ix).namespace.is_some_and(|name| homes.contains(name));
        if is_install(graph, ix)
            || is_beside_it
            || marks::stage(&graph.package[ix]) == Some(Stage::Pre)
        {
            ceilings[ix.index()] =
                ceilings[ix.index()].into_iter().chain([before_gatekeepers]).min();
        }
    }
    settle(&mut ceilings, &mut waves);
    (waves, order.iter().copied().filter(|ix| ceilings[ix.index()].is_some()).collect())
}

fn raised(graph: &Graph<'_>, order: &[ObjectIx], mut waves: Vec<i64>) -> Vec<i64> {
    let install: Vec<_> = order.iter().copied().filter(|&ix| is_install(graph, ix)).collect();
    // What the install itself needs cannot also come after it.
    let mut early: HashSet<_> = install.iter().copied().collect();
    for ix in order.iter().rev() {
        if early.contains(ix) {
            early.extend(graph.all_needs(*ix));
        }
    }
    let (first, second): (Vec<_>, Vec<_>) = order.iter().partition(|ix| early.contains(ix));
    let raise = |waves: &mut [i64], ix: ObjectIx, floor: Option<i64>| {
        let after = graph
            .needs(ix)
            .iter()
            .map(|need| waves[need.index()])
            .chain(floor)
            .map(|wave| wave + 1);
        // Within a wave, Argo CD puts Namespaces and CRDs first. A hook's waves are its phase's own.
        let beside = graph
            .implicit_needs(ix)
            .filter(|_| argocd::hook_annotation(&graph.package[ix]).is_none());
        let lowest = after.chain(beside.map(|need| waves[need.index()])).max();
        if let Some(lowest) = lowest.filter(|_| !graph.ignores(ix, RuleId::ArgocdOrder)) {
            waves[ix.index()] = waves[ix.index()].max(lowest);
        }
    };
    first.into_iter().for_each(|ix| raise(&mut waves, ix, None));
    let installed = install.iter().map(|ix| waves[ix.index()]).max();
    for ix in second {
        raise(&mut waves, ix, installed.filter(|_| graph.class(ix) == Some(Class::Template)));
    }
    waves
}
