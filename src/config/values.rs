//! The values that the keys take.

use strum::{Display, EnumIter, EnumString};

use crate::finding::RuleId;
use crate::krm::GroupKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    #[default]
    Fix,
    Check,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum ApplierName {
    #[default]
    Kpt,
    Kubectl,
    Flux,
    Argocd,
    ConfigSync,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Inventory {
    #[default]
    Auto,
    Shared,
    PerStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Webhooks {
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
    pub(super) kind: String,
    pub(super) group: Option<String>,
}

impl KindPattern {
    pub fn matches(&self, group_kind: GroupKind<'_>) -> bool {
        self.kind == group_kind.kind
            && self.group.as_ref().is_none_or(|group| group == group_kind.group)
    }
}

/// Findings that count as errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    Warnings,
    Rule(RuleId),
}
