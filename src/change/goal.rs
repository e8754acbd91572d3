//! Where a change is to end.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::snapshot::Snapshot;
use super::spec;
use super::trial::{self, RunId};
use crate::gatekeeper::Class;
use crate::gatekeeper::versions::Versions;
use crate::live::{self, LiveId};

#[derive(Clone)]
pub struct Goal {
    /// Gatekeeper's kinds, and whatever has to be there ahead of them.
    pub objects: BTreeMap<LiveId, Wanted>,
    /// The policy and the settings that are to be deleted.
    pub removals: BTreeSet<LiveId>,
    /// It names the temporary copies.
    pub run: RunId,
    /// The runs whose temporary copies count as old policy.
    pub ended_runs: BTreeSet<RunId>,
    /// Those, and the runs that were dead when this one began but whose copies have to stay.
    pub known_runs: BTreeSet<RunId>,
    /// Whether live objects are changed in place, gap or not.
    pub is_direct: bool,
    /// Whether a temporary template may ask Gatekeeper what it has synced.
    pub may_probe: bool,
    pub versions: Versions,
}

#[derive(Clone)]
pub struct Wanted {
    /// As it is sent.
    pub object: Value,
    /// As the cluster will store it.
    pub spec: Value,
    pub sending: Sending,
    /// What goes before it.
    pub needs: Vec<LiveId>,
    /// Its place in the order of sending, among objects that could all go now.
    pub wave: usize,
    /// Whether what relies on it waits until it is in force.
    pub is_awaited: bool,
    /// Whether it only shows Gatekeeper more requests, which the old policy must not judge.
    pub goes_last: bool,
}

/// What is left to send of an object, whatever its live `spec` shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sending {
    Nothing,
    Apply,
    /// Its whole `spec` is replaced first, to be rid of fields that an apply would leave.
    Replace,
}

impl Wanted {
    /// An object as it is stored, to be kept or put back.
    pub fn as_it_is(object: &Value, is_awaited: bool) -> Self {
        Self {
            object: live::bare(object),
            spec: object["spec"].clone(),
            sending: Sending::Nothing,
            needs: Vec::new(),
            wave: 0,
            is_awaited,
            goes_last: false,
        }
    }

    /// Whether `live` does what this would.
    pub fn is_met_by(&self, class: Class, live: &Value) -> bool {
        match class {
            Class::Template => {
                spec::is_same_template_spec((&self.object, &self.spec), (live, &live["spec"]))
            }
            _ if class.is_gatekeepers() => {
                live::same(&self.spec, &live["spec"])
                    && trial::is_paused(live) == trial::is_paused(&self.object)
            }
            _ => self.sending == Sending::Nothing,
        }
    }
}

impl Goal {
    pub fn concerns(&self, id: &LiveId) -> bool {
        self.objects.contains_key(id) || self.removals.contains(id)
    }

    /// Whether this is a temporary object that is old policy.
    pub fn ends(&self, object: &Value) -> bool {
        RunId::of(object).is_some_and(|run| self.ended_runs.contains(&run))
    }

    /// The template that a constraint will have.
    pub fn template_of<'g>(&'g self, constraint: &LiveId, live: &'g Snapshot) -> Option<&'g Value> {
        let id = LiveId::template(&constraint.kind.kind);
        self.objects.get(&id).map(|wanted| &wanted.object).or_else(|| live.get(&id))
    }

    /// The goal that undoes this one: each object in `written` goes back to how it is in `origin`,
    /// and this goal's copies go. A new template stays, since it enforces nothing by itself.
    pub fn undoing(&self, origin: &Snapshot, written: &BTreeSet<LiveId>) -> Self {
        let found =
            origin.iter().filter(|(id, _)| id.class().is_gatekeepers() && self.concerns(id));
        let objects = found.map(|(id, object)| {
            let is_awaited = written.contains(id) && id.class().has_reports();
            (id.clone(), Wanted::as_it_is(object, is_awaited))
        });
        let is_created = |id: &&LiveId| {
            let class = id.class();
            class.is_gatekeepers() && class != Class::Template && origin.get(id).is_none()
        };
        Self {
            objects: objects.collect(),
            removals: written.iter().filter(is_created).cloned().collect(),
            ..self.ending_its_trial()
        }
    }

    /// The goal that only takes this one's copies away.
    pub fn ending_its_trial(&self) -> Self {
        Self {
            objects: BTreeMap::new(),
            removals: BTreeSet::new(),
            run: RunId::new(),
            ended_runs: [self.run.clone()].into(),
            known_runs: self.known_runs.iter().chain([&self.run]).cloned().collect(),
            is_direct: self.is_direct,
            may_probe: self.may_probe,
            versions: self.versions,
        }
    }
}
