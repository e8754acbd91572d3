//! An ExpansionTemplate: the object that a workload will generate.

use serde_json::{Value, json};

use super::assumption::Assumption;
use super::review::set_metadata;
use crate::engine::obstacle::Obstacle;
use crate::gatekeeper::action::Action;
use crate::gatekeeper::versions::Feature;
use crate::gatekeeper::{Gvk, Subject};
use crate::krm::Object;

pub struct Expansion<'a> {
    pub object: &'a Object<'a>,
    pub applies_to: Vec<Gvk<'a>>,
    pub generates: Gvk<'a>,
    source: &'a str,
    /// Takes the place of each constraint's own.
    pub action: Option<Action>,
}

impl<'a> Expansion<'a> {
    /// `None` for one that Gatekeeper refuses.
    pub fn new(object: &'a Object<'a>) -> Option<Self> {
        let text = |key| object.node.text_at(&["spec", key]).filter(|text| !text.is_empty());
        let generates = Gvk::read(object.node.dig(&["spec", "generatedGVK"])?);
        let applies_to: Vec<_> = Gvk::applied_by(object.node).collect();
        let action = Action::imposed_by(object.node);
        let is_valid = !applies_to.is_empty() && !applies_to.contains(&generates);
        is_valid.then_some(Self {
            object,
            applies_to,
            generates,
            source: text("templateSource")?,
            action,
        })
    }

    pub fn generate(
        &self,
        parent: Subject<'_>,
        assumption: &Assumption,
    ) -> Result<Value, Obstacle> {
        let mut made = self.source.split('.').fold(parent.0, |at, key| &at[key]).clone();
        if !made.is_object() {
            return Err(Obstacle::Unusable(format!("the object has no {} to expand", self.source)));
        }
        made["apiVersion"] = self.generates.api_version().into();
        made["kind"] = self.generates.kind.into();
        set_metadata(&mut made, "namespace", parent.namespace());
        let name = format!("{}-{}", parent.name(), self.generates.kind);
        set_metadata(&mut made, "name", &name.to_lowercase());
        if !parent.name().is_empty() && assumption.has(Feature::OwnerReference) {
            add_owner(&mut made["metadata"]["ownerReferences"], parent);
        }
        Ok(made)
    }
}

fn add_owner(references: &mut Value, parent: Subject<'_>) {
    let (version, kind) = (parent.gvk().api_version(), parent.gvk().kind);
    let owner = json!({"apiVersion": version, "kind": kind, "name": parent.name(), "uid": ""});
    let is_it =
        |other: &Value| ["apiVersion", "kind", "name"].iter().all(|it| other[it] == owner[it]);
    match references {
        Value::Array(all) if all.iter().any(is_it) => {}
        Value::Array(all) => all.push(owner),
        _ => *references = json!([owner]),
    }
}
