//! The values that the keys take.

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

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
pub enum ApplierName {
    #[default]
    Kpt,
    Kubectl,
    Flux,
    Argocd,
    ConfigSync,
}

/// One of the two parts of a split package. Its name is also its folder's.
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

    /// The stage that the object's file is in as it was read.
    pub fn holding(object: &Object<'_>) -> Option<Self> {
        Self::of_path(object.file.as_ref()?).0
    }

    /// The stage that `path` is in, and the path that it has inside that stage or the package.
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
