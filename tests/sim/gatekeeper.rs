//! A model of Gatekeeper and of the API server's admission policies, with the habits that open gaps.
//!
//! Each pod ingests each object after a delay of its own, and is missing from the status until then.
//! A CRD prunes by its current schema. A constraint that is written within a second of a schema
//! change stays pruned by the old schema, and for five seconds a deletion is missed. Broken code is
//! stored, and the old code lives on in memory. Synced data takes seconds to come and one to go. A
//! binding comes late, is loaded a second later, and denies all while its kind is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::verdicts::{self, Around, Held, Probes};
use crate::change::{spec, synced_kinds};
use crate::gatekeeper::{Class, Criteria};
use crate::live::{self, LiveId};

const SECOND: Duration = Duration::from_secs(1);
const MISSES_DELETIONS: Duration = Duration::from_secs(5);
const FIRST_BINDING: Duration = Duration::from_secs(4);
pub const PODS: [&str; 2] = ["gatekeeper-0", "gatekeeper-1"];

pub type Objects = BTreeMap<LiveId, Value>;

#[derive(Clone)]
enum Due {
    Ingest(usize, LiveId),
    Sync(usize, String),
    Bind(LiveId),
    Load(LiveId),
}

#[derive(Clone)]
pub struct Crd {
    pub properties: Value,
    made: Duration,
    /// When the schema changed, and what it was.
    change: Option<(Duration, Value)>,
}

#[derive(Clone, Default)]
struct Pod {
    held: BTreeMap<LiveId, Rc<Held>>,
    mutators: Vec<Rc<Held>>,
    synced: BTreeSet<String>,
    /// The kinds whose watch is broken, and until when.
    blind: BTreeMap<String, Duration>,
}

#[derive(Clone)]
pub struct Gatekeeper {
    pub crds: BTreeMap<String, Crd>,
    pods: [Pod; 2],
    /// The templates and constraints as the API server has loaded their policies and bindings.
    loaded: BTreeMap<LiveId, Rc<Held>>,
    /// The generation of a constraint that came through an old schema, and that schema.
    stale: BTreeMap<LiveId, (Value, Value)>,
    agenda: BTreeMap<(Duration, u64), Due>,
    scheduled: u64,
    rng: fastrand::Rng,
    slowest_pod: u64,
    slowest_sync: u64,
}

pub fn pruned(constraint: &Value, properties: &Value) -> Value {
    let mut constraint = constraint.clone();
    if let Some(parameters) =
        constraint.pointer_mut("/spec/parameters").and_then(Value::as_object_mut)
    {
        parameters.retain(|key, _| properties.is_null() || !properties[key].is_null());
    }
    constraint
}

fn is_broken(template: &Value) -> bool {
    let code = live::text(&template["spec"]["targets"][0]["rego"]);
    code.matches('{').count() != code.matches('}').count()
}

fn report(object: &mut Value, pod: usize, fields: Value) {
    let mut entry =
        json!({"id": PODS[pod], "observedGeneration": object["metadata"]["generation"]});
    super::fields::merge(&mut entry, &fields);
    let mut all = live::items(&object["status"]["byPod"]).to_vec();
    all.retain(|other| other["id"] != PODS[pod]);
    all.push(entry);
    object["status"]["byPod"] = all.into();
}

impl Gatekeeper {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            crds: BTreeMap::new(),
            pods: Default::default(),
            loaded: BTreeMap::new(),
            stale: BTreeMap::new(),
            agenda: BTreeMap::new(),
            scheduled: 0,
            slowest_pod: if rng.u8(..4) == 0 { 1500 } else { 240 },
            slowest_sync: if rng.u8(..4) == 0 { 12_000 } else { 3000 },
            rng,
        }
    }

    fn schedule(&mut self, time: Duration, due: Due) {
        self.scheduled += 1;
        self.agenda.insert((time, self.scheduled), due);
    }

    /// The `spec` of an object has been written, or the object deleted.
    pub fn notice(&mut self, id: &LiveId, objects: &Objects, now: Duration) {
        let change = self.crds.get(&id.kind.kind).and_then(|crd| crd.change.as_ref());
        match (objects.get(id), change) {
            (Some(object), Some((at, old))) if now < *at + SECOND => {
                self.stale
                    .insert(id.clone(), (object["metadata"]["generation"].clone(), old.clone()));
            }
            _ => _ = self.stale.remove(id),
        }
        for pod in 0..PODS.len() {
            let blind = &mut self.pods[pod].blind;
            if !objects.contains_key(id)
                && blind.get(&id.kind.kind).is_some_and(|until| now < *until)
            {
                continue;
            }
            let delay = self.rng.u64(10..if pod == 0 { 100 } else { self.slowest_pod });
            self.schedule(now + Duration::from_millis(delay), Due::Ingest(pod, id.clone()));
        }
    }

    /// It tries a template again whenever that is written.
    pub fn has_refused(object: &Value) -> bool {
        live::items(&object["status"]["byPod"])
            .iter()
            .any(|it| it["errors"][0]["code"] == "create_error")
    }

    /// Does the next thing that is due by `now`. `false` if there is none.
    pub fn step(&mut self, objects: &mut Objects, now: Duration) -> bool {
        let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 <= now) else {
            return false;
        };
        let ((time, _), due) = next.remove_entry();
        match due {
            Due::Ingest(pod, id) => self.ingest(pod, &id, objects, time),
            Due::Sync(pod, kind) if self.wanted_data(pod).contains(&kind) => {
                _ = self.pods[pod].synced.insert(kind)
            }
            Due::Sync(pod, kind) => _ = self.pods[pod].synced.remove(&kind),
            Due::Bind(id) => self.bind(&id, objects, time),
            Due::Load(id) => match objects.get(&id) {
                Some(object) => drop(self.loaded.insert(id, Held::new(object.clone()))),
                None => drop(self.loaded.remove(&id)),
            },
        }
        true
    }

    fn wanted_data(&self, pod: usize) -> BTreeSet<String> {
        let held = self.pods[pod].held.iter().map(|(id, held)| (id, &held.object));
        synced_kinds(held).into_iter().map(|kind| kind.kind).collect()
    }

    fn ingest(&mut self, pod: usize, id: &LiveId, objects: &mut Objects, now: Duration) {
        let (class, data) = (id.class(), self.wanted_data(pod));
        let is_bound = |objects: &Objects| match class {
            Class::Template => objects.get(id).is_some_and(spec::has_cel),
            Class::Constraint => {
                objects.get(&LiveId::template(&id.kind.kind)).is_some_and(spec::has_cel)
            }
            _ => false,
        };
        if pod == 0 && (is_bound(objects) || self.loaded.contains_key(id)) {
            let made = self.crds.get(&id.kind.kind).map(|crd| crd.made + FIRST_BINDING);
            self.schedule(made.unwrap_or(now).max(now), Due::Bind(id.clone()));
        }
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": id.name}});
        let denials = if class == Class::Template { self.objections(&crd) } else { Vec::new() };
        let Some(object) = objects.get_mut(id) else {
            return self.forget(pod, id, objects, data, now);
        };
        let (mut held, mut fields) = (live::bare(object), json!({"enforced": true}));
        match class {
            Class::Template if is_broken(object) => {
                return report(
                    object,
                    pod,
                    json!({"errors": [{"code": "ingest_error", "message": "rego_parse_error"}]}),
                );
            }
            Class::Template if !denials.is_empty() => {
                let message =
                    format!("admission webhook \"v\" denied the request: {}", denials.join("\n"));
                return report(
                    object,
                    pod,
                    json!({"errors": [{"code": "create_error", "message": message}]}),
                );
            }
            Class::Template => {
                object["status"]["created"] = true.into();
                self.define(&held, now);
            }
            Class::Constraint => {
                let Some(crd) = self.crds.get(&id.kind.kind) else { return };
                held = pruned(&held, &crd.properties);
                match self
                    .stale
                    .get(id)
                    .filter(|(generation, _)| *generation == object["metadata"]["generation"])
                {
                    Some((_, old)) => held = pruned(&held, old),
                    None => _ = self.pods[pod].blind.remove(&id.kind.kind),
                }
                if pod == 0 {
                    fields["enforcementPointsStatus"] =
                        json!([{"enforcementPoint": "vap.k8s.io", "state": "waiting"}]);
                }
            }
            _ => {}
        }
        if id.kind.kind != "SyncSet" {
            report(object, pod, fields);
        }
        self.pods[pod].held.insert(id.clone(), Held::new(held));
        self.settle(pod, data, now);
    }

    fn forget(
        &mut self,
        pod: usize,
        id: &LiveId,
        objects: &mut Objects,
        data: BTreeSet<String>,
        now: Duration,
    ) {
        let is_of_it = |other: &LiveId| {
            id.class() == Class::Template && other.kind.kind.eq_ignore_ascii_case(&id.name)
        };
        self.pods[pod].held.retain(|other, _| other != id && !is_of_it(other));
        // The garbage collector takes the CRD, and every constraint with it.
        objects.retain(|other, _| !is_of_it(other));
        self.crds.retain(|kind, _| {
            !(id.class() == Class::Template && kind.eq_ignore_ascii_case(&id.name))
        });
        let orphans: Vec<_> = self.loaded.keys().filter(|other| is_of_it(other)).cloned().collect();
        orphans.into_iter().for_each(|orphan| self.schedule(now + SECOND, Due::Load(orphan)));
        self.settle(pod, data, now);
    }

    /// `data` is what the pod was to sync before.
    fn settle(&mut self, pod: usize, data: BTreeSet<String>, now: Duration) {
        let Pod { held, mutators, .. } = &mut self.pods[pod];
        *mutators = held
            .iter()
            .filter(|(id, _)| id.class() == Class::Mutator)
            .map(|(_, it)| it.clone())
            .collect();
        for kind in self.wanted_data(pod).symmetric_difference(&data) {
            // Pods list at the same pace, so they differ by less than a second.
            let delay =
                if data.contains(kind) { 1000 } else { self.slowest_sync - self.rng.u64(..500) };
            let ahead =
                Duration::from_millis(if pod == 0 { 0 } else { self.slowest_pod.min(delay) });
            self.schedule(
                now + Duration::from_millis(delay) - ahead / 2,
                Due::Sync(pod, kind.clone()),
            );
        }
    }

    fn define(&mut self, template: &Value, now: Duration) {
        let kind = live::defined_kind(template);
        let properties =
            &template["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"]["properties"];
        let new = || Crd { properties: properties.clone(), made: now, change: None };
        let crd = self.crds.entry(kind.to_owned()).or_insert_with(new);
        if crd.properties != *properties {
            crd.change = Some((now, std::mem::replace(&mut crd.properties, properties.clone())));
            for pod in &mut self.pods {
                pod.blind.insert(kind.to_owned(), now + MISSES_DELETIONS);
            }
        }
    }

    fn bind(&mut self, id: &LiveId, objects: &mut Objects, now: Duration) {
        if let Some(constraint) = objects.get_mut(id).filter(|_| id.class() == Class::Constraint) {
            let generated = json!([{"enforcementPoint": "vap.k8s.io", "state": "generated"}]);
            report(constraint, 0, json!({"enforced": true, "enforcementPointsStatus": generated}));
        }
        let delay = Duration::from_millis(self.rng.u64(..1000));
        self.schedule(now + delay, Due::Load(id.clone()));
    }

    pub fn has_everywhere(&self, id: &LiveId) -> bool {
        self.pods.iter().all(|pod| pod.held.contains_key(id))
    }

    fn judging(&self, pod: usize) -> impl Iterator<Item = (&LiveId, &Held, &Held)> {
        let held = &self.pods[pod].held;
        let denying =
            held.iter().filter(|(id, it)| it.denies_at_webhook && id.class() == Class::Constraint);
        denying.filter_map(|(id, it)| {
            Some((id, &**held.get(&LiveId::template(&id.kind.kind))?, &**it))
        })
    }

    /// What is denied now, for each pod that can mutate a request and each that can validate it.
    pub fn denials(&self, objects: &Objects) -> Vec<Probes> {
        let none = Around { mutators: &[], synced: &BTreeSet::new() };
        let bindings = self
            .loaded
            .iter()
            .filter(|(id, it)| it.denies_by_binding && id.class() == Class::Constraint);
        let by_binding = bindings.map(|(id, binding)| {
            let Some(policy) = self.loaded.get(&LiveId::template(&id.kind.kind)) else { return 0 };
            match (self.crds.get(&id.kind.kind), objects.get(id)) {
                (None, _) => binding.probes,
                (_, None) => 0,
                (Some(_), Some(now)) if now["spec"] == binding.object["spec"] => {
                    verdicts::violations(policy, binding, none)
                }
                (Some(_), Some(now)) => {
                    verdicts::violations(policy, &Held::new(live::bare(now)), none)
                }
            }
        });
        let by_binding = by_binding.fold(0, |all, more| all | more);
        let by_pods = |(mutating, validating): (usize, usize)| {
            let pod = &self.pods[validating];
            let around = Around { mutators: &self.pods[mutating].mutators, synced: &pod.synced };
            let denied = self
                .judging(validating)
                .map(|(_, template, it)| verdicts::violations(template, it, around));
            let exempt = pod
                .held
                .iter()
                .find(|(id, _)| id.kind.kind == "Config")
                .map_or(0, |(_, it)| it.probes);
            by_binding | (denied.fold(0, |all, more| all | more) & !exempt)
        };
        let is_mutated = self.pods.iter().any(|pod| !pod.mutators.is_empty());
        [(0, 0), (1, 1), (0, 1), (1, 0)]
            .into_iter()
            .take(if is_mutated { 4 } else { 2 })
            .map(by_pods)
            .collect()
    }

    /// What the first pod has against one of a deploy's own writes.
    pub fn objections(&self, object: &Value) -> Vec<String> {
        let around = Around { mutators: &[], synced: &self.pods[0].synced };
        let may_match =
            self.judging(0).filter(|(_, _, it)| it.object["spec"]["match"]["namespaces"].is_null());
        let matching =
            may_match.filter(|(_, _, it)| verdicts::matches(&Criteria::of(&it.object), object));
        let lines = matching.flat_map(|(id, template, constraint)| {
            verdicts::messages(template, constraint, around, object)
                .into_iter()
                .map(move |text| format!("[{}] {text}", id.name))
        });
        lines.collect()
    }

    /// The labels that the first pod's mutators add.
    pub fn stamps(&self) -> impl Iterator<Item = &str> {
        self.pods[0].mutators.iter().filter_map(|it| {
            it.object["spec"]["location"].as_str()?.strip_prefix("metadata.labels.")
        })
    }

    /// What a pod enforces although the cluster does not hold it so.
    pub fn ghosts(&self, objects: &Objects) -> Vec<String> {
        let held = (0..PODS.len()).flat_map(|pod| self.judging(pod));
        let is_ghost = |(id, _, it): &(&LiveId, &Held, &Held)| {
            objects.get(*id).is_none_or(|stored| !live::same(&stored["spec"], &it.object["spec"]))
        };
        held.filter(is_ghost).map(|(id, ..)| id.to_string()).collect()
    }
}
