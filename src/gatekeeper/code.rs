//! The code of a template: which Rego and CEL it holds, and which of them Gatekeeper runs.

use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::yaml::{Node, Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantNames)]
pub enum Engine {
    Rego,
    #[strum(serialize = "K8sNativeValidation")]
    Cel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegoVersion {
    V0,
    V1,
}

/// A node of a template, and the way to it.
#[derive(Clone)]
pub struct Located<'a> {
    pub field: Path,
    pub node: Node<'a>,
}

impl<'a> Located<'a> {
    pub fn get(&self, key: &'static str) -> Option<Self> {
        let node = self.node.get(key).filter(|node| !node.is_null())?;
        Some(Self { field: self.field.key(key), node })
    }

    pub fn items(&self, key: &'static str) -> impl Iterator<Item = Self> {
        let items = self.node.items_at(&[key]).enumerate();
        items.map(move |(index, node)| Self { field: self.field.key(key).index(index), node })
    }

    pub fn text(&self) -> &'a str {
        self.node.text().unwrap_or_default()
    }
}

pub struct Rego<'a> {
    /// The template's own module, and then its libs.
    pub modules: Vec<Located<'a>>,
    pub version: RegoVersion,
}

/// A template's one target.
pub struct Target<'a>(pub Located<'a>);

impl<'a> Target<'a> {
    pub const NAME: &'static str = "admission.k8s.gatekeeper.sh";

    pub fn of(template: Node<'a>) -> Option<Self> {
        let node = template.items_at(&["spec", "targets"]).next()?;
        Some(Self(Located { field: Path::of(&["spec", "targets"]).index(0), node }))
    }

    /// The `source` of an engine's entry under `code`.
    pub fn source(&self, engine: Engine) -> Option<Located<'a>> {
        let is_its = |entry: &Located<'_>| entry.node.text_at(&["engine"]) == Some(engine.into());
        self.0.items("code").find(is_its)?.get("source")
    }

    /// Whether the `rego` field is set. It is always v0, and replaces any Rego under `code`.
    pub fn has_rego_field(&self) -> bool {
        self.0.node.get("rego").is_some_and(|rego| !rego.is_empty())
    }

    /// Whether Gatekeeper makes a ValidatingAdmissionPolicy of the CEL. It is only then that the
    /// CEL is compiled ahead of a request, by the API server.
    pub fn generates_policy(&self) -> bool {
        self.source(Engine::Cel)
            .is_some_and(|cel| cel.node.get("generateVAP").and_then(Node::as_bool) != Some(false))
    }

    pub fn rego(&self) -> Option<Rego<'a>> {
        let (holder, is_v1) = if self.has_rego_field() {
            (self.0.clone(), false)
        } else {
            let source = self.source(Engine::Rego)?;
            let is_v1 = source.node.text_at(&["version"]) == Some("v1");
            (source, is_v1)
        };
        let modules = std::iter::once(holder.get("rego")?).chain(holder.items("libs")).collect();
        Some(Rego { modules, version: if is_v1 { RegoVersion::V1 } else { RegoVersion::V0 } })
    }
}
