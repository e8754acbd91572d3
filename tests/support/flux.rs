//! A model of Flux's kustomize-controller: its order, its inventories and its rule for pruning.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Scratch, annotation, objects, strings};

pub const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

#[derive(Default)]
pub struct Flux {
    kustomizations: Vec<Value>,
    inventories: BTreeMap<String, BTreeSet<String>>,
    /// Each object by `Kind/name`, with the stage whose labels it has.
    pub live: BTreeMap<String, (String, Value)>,
    pub pruned: Vec<String>,
}

impl Flux {
    /// Takes `root` as a commit. The parent applies `flux.yaml`, so the Kustomizations of the commit
    /// before can get to the new files first.
    pub fn sync(&mut self, scratch: &Scratch, root: &str) {
        self.reconcile(scratch, root);
        self.kustomizations = objects(&scratch.read(&format!("{root}/flux.yaml")));
        self.reconcile(scratch, root);
    }

    fn reconcile(&mut self, scratch: &Scratch, root: &str) {
        let (mut pending, mut ready) = (self.kustomizations.clone(), Vec::new());
        while !pending.is_empty() {
            let can_start = |it: &Value| {
                let mut needs = it["spec"]["dependsOn"].as_array().into_iter().flatten();
                needs.all(|need| ready.contains(&need["name"]))
            };
            // The last, so that only `dependsOn` gives the order.
            let next = pending.remove(pending.iter().rposition(can_start).expect("none can start"));
            let stage = next["spec"]["path"].as_str().unwrap().rsplit('/').next().unwrap();
            let built = build(scratch, &format!("{root}/{stage}"));
            let old = self.inventories.insert(stage.to_owned(), built.iter().map(id).collect());
            for object in built {
                let policy = annotation(&object, "kustomize.toolkit.fluxcd.io/ssa");
                if policy != Some("IfNotPresent") || !self.live.contains_key(&id(&object)) {
                    self.live.insert(id(&object), (stage.to_owned(), object));
                }
            }
            for stale in old.unwrap_or_default().difference(&self.inventories[stage]) {
                let is_ours = |(owner, object): &(String, Value)| {
                    owner == stage && annotation(object, PRUNE) != Some("disabled")
                };
                if next["spec"]["prune"] == true && self.live.get(stale).is_some_and(is_ours) {
                    self.live.remove(stale);
                    self.pruned.push(stale.clone());
                }
            }
            ready.push(next["metadata"]["name"].clone());
        }
    }

    /// The live objects that have the labels of a stage.
    pub fn owned_by(&self, stage: &str) -> Vec<&str> {
        let owned = self.live.iter().filter(|(_, (owner, _))| owner == stage);
        owned.map(|(id, _)| id.as_str()).collect()
    }
}

fn id(object: &Value) -> String {
    format!("{}/{}", object["kind"], object["metadata"]["name"]).replace('"', "")
}

/// As kustomize does, where kustomizations only list resources.
fn build(scratch: &Scratch, path: &str) -> Vec<Value> {
    if scratch.path(path).is_file() {
        let mut all = objects(&scratch.read(path));
        all.retain(|object| annotation(object, "config.kubernetes.io/local-config").is_none());
        return all;
    }
    let list = scratch.object(&format!("{path}/kustomization.yaml"));
    let entries = strings(&list["resources"]).into_iter();
    entries.flat_map(|entry| build(scratch, &format!("{path}/{entry}"))).collect()
}
