//! Models of Flux, Argo CD and Config Sync. They know nothing of the replay, and act on the simulated
//! cluster while a prober keeps the longest time for which a verdict was wrong.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::verdicts::{Probes, names_of};
use super::world::World;
use crate::change::Revision;
use crate::cluster::Request;
use crate::gatekeeper::Class;
use crate::live::{self, LiveId};

const TICK: Duration = Duration::from_millis(250);
/// Between two stages, waves or tries.
const PAUSE: Duration = Duration::from_secs(3);
const TRIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    Flux,
    ArgoCd { prunes_last: bool, is_server_side: bool },
    ConfigSync,
}

pub struct Synced {
    pub world: World,
    /// What the old and the new policy deny.
    pub ends: Option<[Probes; 2]>,
    wrong_for: Duration,
    pub longest_gap: Duration,
}

type Objects<'r> = Vec<(&'r LiveId, &'r Value)>;

fn in_turn(revision: &Revision, turn: i64) -> Objects<'_> {
    let all = revision.iter().filter(|(_, it)| it.turn == turn);
    let mut all: Vec<_> = all.map(|(id, it)| (id, &it.object)).collect();
    all.sort_by_key(|(id, _)| id.class() == Class::Constraint);
    all
}

impl Synced {
    pub fn new(seed: u64) -> Self {
        Self {
            world: World::new(seed),
            ends: None,
            wrong_for: Duration::ZERO,
            longest_gap: Duration::ZERO,
        }
    }

    pub fn denied(&self) -> Probes {
        self.world.gatekeeper.denials(&self.world.objects)[0]
    }

    pub async fn pass(&mut self, time: Duration) {
        for _ in 0..time.div_duration_f32(TICK) as u32 {
            tokio::time::sleep(TICK).await;
            self.world.advance();
            let Some([old, new]) = self.ends else { continue };
            let all = self.world.gatekeeper.denials(&self.world.objects).into_iter();
            let wrong =
                all.fold(0, |wrong, denied| wrong | (denied & !old & !new) | (old & new & !denied));
            if wrong != 0 && self.wrong_for.is_zero() {
                self.world.note(format!("WRONG: {:?}", names_of(wrong)));
            }
            self.wrong_for = if wrong == 0 { Duration::ZERO } else { self.wrong_for + TICK };
            self.longest_gap = self.longest_gap.max(self.wrong_for);
        }
    }

    fn apply(&mut self, (id, object): (&LiveId, &Value), is_dry_run: bool) -> bool {
        let request = Request::Apply { object, manager: "controller", force: true, is_dry_run };
        let is_served = id.class() != Class::Constraint
            || self.world.gatekeeper.crds.contains_key(&id.kind.kind);
        let is_applied = is_served && self.world.call(id, request).is_ok();
        if !is_dry_run || !is_applied {
            self.world.note(format!("{} {id}", if is_applied { "applied" } else { "REFUSED" }));
        }
        is_applied
    }

    /// What a client-side apply comes to.
    fn replace(&mut self, (id, object): (&LiveId, &Value)) -> bool {
        let Some(mut stored) = self.world.read(id).filter(|_| id.class() == Class::Constraint)
        else {
            return self.apply((id, object), false);
        };
        stored["spec"] = object["spec"].clone();
        self.world.note(format!("patched {id}"));
        self.world.call(id, Request::Replace { object: &stored, manager: "controller" }).is_ok()
    }

    fn prune<'i>(&mut self, ids: impl Iterator<Item = &'i LiveId>) {
        for id in ids {
            self.world.note(format!("pruned {id}"));
            self.world.delete(id);
        }
    }

    /// As the health checks do.
    async fn await_health(&mut self, objects: &Objects<'_>) {
        let is_healthy = |world: &World, id: &LiveId| {
            world.objects.get(id).is_none_or(|it| {
                let reports = live::items(&it["status"]["byPod"]).iter();
                reports
                    .filter(|pod| pod["observedGeneration"] == it["metadata"]["generation"])
                    .count()
                    == 2
            })
        };
        let checked = || {
            objects
                .iter()
                .filter(|(id, _)| [Class::Template, Class::Constraint].contains(&id.class()))
        };
        while !checked().all(|(id, _)| is_healthy(&self.world, id)) {
            self.pass(TICK).await;
        }
        self.pass(PAUSE).await;
    }

    /// Returns whether the sync came to its end.
    pub async fn sync(&mut self, model: Model, from: &Revision, to: &Revision) -> bool {
        self.world.note("SYNC");
        let turns: BTreeSet<_> = from.iter().chain(to.iter()).map(|(_, it)| it.turn).collect();
        let leaving = |turn| {
            in_turn(from, turn).into_iter().map(|(id, _)| id).filter(|id| to.get(id).is_none())
        };
        match model {
            Model::Flux => {
                for &turn in &turns {
                    let objects = in_turn(to, turn);
                    let is_unknown = |id: &LiveId| {
                        id.class() == Class::Constraint
                            && !self.world.gatekeeper.crds.contains_key(&id.kind.kind)
                    };
                    if leaving(turn).any(is_unknown)
                        || !objects.iter().all(|it| self.apply(*it, true))
                    {
                        return false;
                    }
                    objects.iter().for_each(|it| _ = self.apply(*it, false));
                    self.prune(leaving(turn));
                    self.await_health(&objects).await;
                }
            }
            Model::ArgoCd { prunes_last, is_server_side } => {
                let mut constraints = to.of_class(Class::Constraint).filter(|(id, _)| {
                    is_server_side && from.get(&LiveId::template(&id.kind.kind)).is_some()
                });
                if !constraints.all(|(id, it)| self.apply((id, &it.object), true)) {
                    return false;
                }
                let pruned: Vec<_> =
                    turns.iter().filter(|turn| leaving(**turn).next().is_some()).collect();
                for turn in &turns {
                    if let Some(at) =
                        pruned.iter().position(|it| *it == turn).filter(|_| !prunes_last)
                    {
                        self.prune(leaving(*pruned[pruned.len() - 1 - at]));
                    }
                    let objects = in_turn(to, *turn);
                    if !objects.iter().all(|it| {
                        if is_server_side { self.apply(*it, false) } else { self.replace(*it) }
                    }) {
                        return false;
                    }
                    self.await_health(&objects).await;
                }
                self.prune(
                    turns.iter().rev().flat_map(|turn| leaving(*turn)).filter(|_| prunes_last),
                );
            }
            Model::ConfigSync => {
                let mut pending = in_turn(to, 0);
                for pass in 0..TRIES {
                    pending.retain(|it| !self.apply(*it, false));
                    self.prune(leaving(0).rev().filter(|_| pass == 0));
                    if !pending.is_empty() {
                        self.pass(PAUSE).await;
                    }
                }
                return pending.is_empty();
            }
        }
        true
    }
}
