//! The defaults that a CRD gives to the objects of its kind.

use foldhash::HashMap;
use serde_json::Value;

use crate::gatekeeper::{Gvk, Subject};
use crate::live::{items, text};
use crate::schema::{Schema, stored};
use crate::yaml::Tree;

/// Each version of a CRD, by its apiVersion and kind.
#[derive(Default)]
pub struct CustomKinds(HashMap<(String, String), Tree>);

impl CustomKinds {
    pub fn add(&mut self, crd: &Value) {
        let (group, kind) = (text(&crd["spec"]["group"]), text(&crd["spec"]["names"]["kind"]));
        for version in items(&crd["spec"]["versions"]) {
            let api_version = Gvk { group, version: text(&version["name"]), kind }.api_version();
            let written = Tree::of_json(version).ok();
            self.0.extend(written.map(|it| ((api_version, kind.to_owned()), it)));
        }
    }

    pub fn fill_in(&self, object: &mut Value) {
        let gvk = Subject(object).gvk();
        let version = self.0.get(&(gvk.api_version(), gvk.kind.to_owned()));
        if let Some(schema) = version.and_then(|it| Schema::of_custom(it.document(0).root()))
            && let Ok(written) = Tree::of_json(object)
        {
            let filled = stored(written.document(0).root(), Some(&schema));
            *object = filled;
        }
    }
}
