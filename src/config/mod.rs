//! The one set of keys behind every way of configuring gatefold.

mod key;
mod read;

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

pub use key::Key;
pub use read::{KIND, is_own_step, own_step};

use crate::finding::RuleId;
use crate::krm::{GroupKind, Object, RelPath};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    #[default]
    Fix,
    Check,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Applier {
    #[default]
    Kpt,
    Kubectl,
    Flux,
    Argocd,
    ConfigSync,
}

impl Applier {
    pub fn reads_depends_on(self) -> bool {
        matches!(self, Self::Kpt | Self::ConfigSync)
    }
}

/// One half of a split package. Its name is also its folder's.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Pre,
    Post,
}

impl Stage {
    pub const BOTH: [Self; 2] = [Self::Pre, Self::Post];

    pub fn folder(self) -> RelPath {
        RelPath::default().child(self.into())
    }

    /// The half that the object's file is in as it was read.
    pub fn holding(object: &Object<'_>) -> Option<Self> {
        Self::of_path(object.file.as_ref()?).0
    }

    /// The half that `path` is in, and the path that it has inside that half or the package.
    pub fn of_path(path: &RelPath) -> (Option<Self>, RelPath) {
        let inside =
            Self::BOTH.into_iter().find_map(|stage| Some((Some(stage), path.below(stage.into())?)));
        inside.unwrap_or_else(|| (None, path.clone()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Inventory {
    #[default]
    Auto,
    Shared,
    PerStage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Webhooks {
    #[default]
    Autopilot,
    Strict,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString)]
pub enum FluxSourceKind {
    GitRepository,
    #[strum(serialize = "OCIRepository")]
    OciRepository,
    Bucket,
    ExternalArtifact,
}

#[derive(Clone, Debug)]
pub struct GroupResource {
    pub group: String,
    pub resource: String,
}

/// A kind in one group, or in any.
#[derive(Clone, Debug)]
pub struct KindPattern {
    kind: String,
    group: Option<String>,
}

impl KindPattern {
    pub fn matches(&self, group_kind: GroupKind<'_>) -> bool {
        self.kind == group_kind.kind
            && self.group.as_ref().is_none_or(|group| group == group_kind.group)
    }
}

/// `None` stands for a default that depends on other keys, or on what the package already says.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub mode: Mode,
    pub applier: Applier,
    split: Option<bool>,
    pub stage: Option<Stage>,
    pub inventory: Inventory,
    pub emit_crds: bool,
    pub webhooks: Webhooks,
    pub webhook_resources: Vec<GroupResource>,
    exempt_namespaces: Option<Vec<String>>,
    normalize: Option<bool>,
    external_templates: Vec<String>,
    pub forbid_kinds: Vec<KindPattern>,
    pub ignore: Vec<RuleId>,
    pub flux_source: Option<(FluxSourceKind, String)>,
    pub flux_path: Option<RelPath>,
    pub flux_namespace: Option<String>,
}

impl Config {
    pub fn split(&self) -> bool {
        let one_sync = matches!(self.applier, Applier::Argocd | Applier::ConfigSync);
        self.split.unwrap_or(!one_sync && !self.emit_crds) && !self.ignore.contains(&RuleId::Split)
    }

    pub fn normalize(&self) -> bool {
        self.normalize.unwrap_or(self.applier == Applier::Argocd)
    }

    pub fn exempt_namespaces(&self) -> Vec<&str> {
        match &self.exempt_namespaces {
            Some(namespaces) => namespaces.iter().map(String::as_str).collect(),
            None => vec!["kube-system"],
        }
    }

    pub fn external_templates(&self) -> impl Iterator<Item = &str> {
        self.external_templates.iter().map(String::as_str)
    }

    /// Takes a constraint's kind, or a template's name, which is that kind in lower case.
    pub fn is_external(&self, kind_or_name: &str) -> bool {
        let is_name = !kind_or_name.contains(char::is_uppercase);
        self.external_templates().any(|kind| {
            kind == kind_or_name || (is_name && kind.eq_ignore_ascii_case(kind_or_name))
        })
    }

    /// Checks what no single key can show.
    pub fn validate(&self) -> Result<(), String> {
        if self.emit_crds && self.applier != Applier::Kpt {
            let applier = self.applier;
            return Err(format!(
                "emitCRDs works only with the applier kpt; under {applier} a stand-in CRD does not help"
            ));
        }
        if self.applier == Applier::Flux
            && self.flux_path.is_none()
            && self.split()
            && self.stage.is_none()
        {
            return Err("the applier flux needs fluxPath (--flux-path): the package's path in the Flux source".into());
        }
        Ok(())
    }
}
