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
    /// Each object's own wave, raised only as far as its needs demand. Where that alone would not do,
    /// policy with no wave of its own first goes ahead of the default wave.
    pub fn new(graph: &Graph<'_>) -> Self {
        let order = graph.in_order();
        let written: Vec<_> =
            graph.package.objects().map(|(_, object)| argocd::wave(object).unwrap_or(0)).collect();
        let mut waves = raised(graph, &order, written.clone());
        let is_unsettled = |&ix: &ObjectIx| match graph.class(ix) {
            Some(Class::Constraint) if !argocd::skips_dry_run(&graph.package[ix]) => true,
            Some(Class::Constraint | Class::Template) => waves[ix.index()] != written[ix.index()],
            _ => false,
        };
        let is_new =
            order.iter().filter(|ix| !graph.ignores(**ix, RuleId::ArgocdOrder)).any(is_unsettled);
        let (lowered, early) = lowered(graph, &order, written.clone());
        if is_new && !graph.config.keeps_late_waves {
            waves = raised(graph, &order, lowered);
        }
        Self { waves, early }
    }

    pub fn of(&self, ix: ObjectIx) -> i64 {
        self.waves[ix.index()]
    }

    /// The last policy to be synced, and an object that it governs and that does not wait for it.
    pub fn late_policy(&self, graph: &Graph<'_>) -> Option<(ObjectIx, ObjectIx)> {
        let synced = graph
            .deployed()
            .filter(|(_, object)| argocd::hook_annotation(object).is_none())
            .map(|(ix, _)| ix);
        let is_policy = |ix: &ObjectIx| {
            graph.class(*ix).is_some_and(Class::is_policy)
                && !graph.ignores(*ix, RuleId::ArgocdOrder)
        };
        let policy = synced.clone().filter(is_policy).max_by_key(|&ix| self.of(ix))?;
        let is_governed =
            |ix: &ObjectIx| !self.early.contains(ix) && graph.class(*ix) != Some(Class::Crd);
        let governed = synced.filter(is_governed).min_by_key(|&ix| self.of(ix))?;
        (self.of(governed) <= self.of(policy)).then_some((policy, governed))
    }
}

fn is_install(graph: &Graph<'_>, ix: ObjectIx) -> bool {
    let object = &graph.package[ix];
    gatekeeper::has_install_label(object)
        && !graph.class(ix).is_some_and(Class::is_gatekeepers)
        && argocd::hook_annotation(object).is_none()
}

/// Puts what has no wave as late as it can be with all policy still ahead of the default wave. Also
/// returns what belongs there.
fn lowered(
    graph: &Graph<'_>,
    order: &[ObjectIx],
    mut waves: Vec<i64>,
) -> (Vec<i64>, HashSet<ObjectIx>) {
    let mut ceilings = vec![None::<i64>; waves.len()];
    let settle = |ceilings: &mut [Option<i64>], waves: &mut [i64]| {
        for &ix in order.iter().rev() {
            let Some(ceiling) = ceilings[ix.index()] else { continue };
            if !argocd::has_wave(&graph.package[ix]) && !graph.ignores(ix, RuleId::ArgocdOrder) {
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
