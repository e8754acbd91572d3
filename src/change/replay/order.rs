//! The order in which a controller makes the writes of one sync.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::applier::{Controller, Ordering};
use crate::change::compatibility::harms;
use crate::change::revision::{Declared, Revision};
use crate::config::Stage;
use crate::gatekeeper::Class;
use crate::graph::Graph;
use crate::krm::argocd::{Application, PRUNE_LAST, SERVER_SIDE_APPLY, SYNC_OPTIONS, SYNC_WAVE};
use crate::live::{self, LiveId, same};

#[derive(Clone, Copy)]
pub struct Order {
    pub controller: &'static dyn Controller,
    pub ordering: Ordering,
    /// Whether Argo CD prunes after its last wave. `None` if the Application is not in the package.
    pub prunes_last: Option<bool>,
    /// Whether Argo CD applies or compares on the server. The others always apply there.
    pub is_server_side: bool,
}

/// Within a turn, the writes that wait for the ones before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Delay {
    None,
    AfterTemplates,
    /// It is refused until Gatekeeper has made its CRD, and unseen until Gatekeeper watches that.
    AfterItsCrd,
}

impl Order {
    /// `None` for an applier that is no controller.
    pub fn of(graph: &Graph<'_>) -> Option<Self> {
        let applier = graph.config.applier();
        let own = graph.applications();
        let all = || own.iter().filter(|it| it.is_sure).map(|it| &it.application);
        Some(Self {
            controller: applier.controller()?,
            ordering: applier.ordering,
            prunes_last: all()
                .map(Application::prunes_last)
                .min()
                .filter(|_| applier.ordering == Ordering::SyncWaves),
            is_server_side: all().any(|it| it.server_side().is_some()),
        })
    }

    /// The turn of a live object that has left the package.
    pub fn turn_of(self, object: &Value) -> i64 {
        match (self.ordering, LiveId::of(object).class()) {
            (Ordering::SyncWaves, _) => {
                live::annotation(object, SYNC_WAVE).and_then(|it| it.parse().ok()).unwrap_or(0)
            }
            (Ordering::FluxKustomizations, Class::Constraint | Class::Other) => Stage::Post as i64,
            _ => 0,
        }
    }

    /// What it is if the Application, which is not at hand, lacks the options that `render` asks for.
    pub(super) fn at_worst(self) -> Option<Self> {
        (self.ordering == Ordering::SyncWaves && self.prunes_last.is_none())
            .then_some(Self { prunes_last: Some(false), ..self })
    }

    /// Whether Argo CD holds this object to the live schema.
    pub(super) fn compares_on_server(self, object: &Declared) -> bool {
        self.ordering == Ordering::SyncWaves
            && (self.is_server_side || has_sync_option(object, SERVER_SIDE_APPLY))
    }

    pub(super) fn applies_on_server(self, object: &Declared) -> bool {
        self.ordering != Ordering::SyncWaves || self.compares_on_server(object)
    }

    /// Whether it deletes an object of `from` that leaves its turn.
    pub(super) fn prunes(self, object: &Declared, [from, to]: [&Revision; 2]) -> bool {
        self.controller.why_kept(&object.object).is_none()
            && ![from, to].iter().all(|side| side.sparing_turns.contains(&object.turn))
    }

    /// The objects of each step. Each gets the version that `to` has, or is deleted.
    pub fn steps<'r>(self, from: &'r Revision, to: &'r Revision) -> Vec<Vec<&'r LiveId>> {
        let is_pruned =
            |id: &LiveId, old: &Declared| to.get(id).is_none() && self.prunes(old, [from, to]);
        let pruned_turns: BTreeSet<_> =
            from.iter().filter(|(id, old)| is_pruned(id, old)).map(|(_, old)| old.turn).collect();
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for id in from.differing(to) {
            let time = match (from.get(id), to.get(id)) {
                (_, Some(new)) => arrival(id, new, from, to),
                (Some(old), None) if is_pruned(id, old) => self.departure(old, &pruned_turns),
                _ => continue,
            };
            steps.entry(time).or_default().push(id);
        }
        steps.into_values().collect()
    }

    fn departure(self, old: &Declared, pruned_turns: &BTreeSet<i64>) -> (i64, Delay) {
        match self.ordering {
            Ordering::FluxKustomizations => (old.turn, Delay::None),
            Ordering::SyncWaves
                if self.prunes_last != Some(false) || has_sync_option(old, PRUNE_LAST) =>
            {
                (i64::MAX, Delay::None)
            }
            // Argo CD turns the waves of what it prunes upside down.
            Ordering::SyncWaves => {
                let mut swaps = pruned_turns.iter().zip(pruned_turns.iter().rev());
                (
                    swaps.find(|(turn, _)| **turn == old.turn).map_or(old.turn, |(_, it)| *it),
                    Delay::None,
                )
            }
            // It prunes after its first pass, whatever that had to leave for a retry.
            Ordering::DependsOn | Ordering::Commands => (old.turn, Delay::AfterTemplates),
        }
    }
}

fn has_sync_option(object: &Declared, option: &str) -> bool {
    let options = live::annotation(&object.object, SYNC_OPTIONS);
    options.unwrap_or_default().split(',').any(|each| each.trim() == option)
}

fn arrival(id: &LiveId, new: &Declared, from: &Revision, to: &Revision) -> (i64, Delay) {
    let Some(template) = to.template_of(id).filter(|_| id.class() == Class::Constraint) else {
        return (new.turn, Delay::None);
    };
    let fits = |old: &Declared| {
        harms(&template.object, &old.object, &new.object).is_some_and(|all| all.is_empty())
    };
    match from.template_of(id) {
        Some(old) if same(old.spec(), template.spec()) => (new.turn, Delay::None),
        Some(old) if fits(old) && template.turn < new.turn => (new.turn, Delay::None),
        Some(old) if fits(old) => (template.turn, Delay::AfterTemplates),
        _ => (new.turn.max(template.turn), Delay::AfterItsCrd),
    }
}
