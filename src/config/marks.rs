//! gatefold's own annotations.

use serde_json::{Value, json};
use strum::{EnumString, IntoStaticStr};

use super::Stage;
use crate::krm::{Object, annotations};

pub const STAGE: &str = "gatefold/stage";
pub const IGNORE: &str = "gatefold/ignore";
pub const GENERATED: &str = "gatefold/generated";
pub const ORIGINAL_RULES: &str = "gatefold/original-rules";
/// On `pre/Kptfile` only.
pub const SPLIT: &str = "gatefold/split";
pub const ALL: [&str; 4] = [STAGE, IGNORE, GENERATED, ORIGINAL_RULES];

pub fn stage(object: &Object<'_>) -> Option<Stage> {
    object.annotation(STAGE)?.trim().parse().ok()
}

pub fn ignored<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    object
        .annotation(IGNORE)
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|id| !id.is_empty())
}

/// The objects that gatefold adds and then keeps up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Generated {
    StandInCrd,
    FluxPre,
    FluxPost,
    /// A kustomization that lists every deployable file.
    ResourceList,
}

impl Generated {
    pub fn of(object: &Object<'_>) -> Option<Self> {
        object.annotation(GENERATED)?.parse().ok()
    }

    pub fn flux(stage: Stage) -> Self {
        if stage == Stage::Pre { Self::FluxPre } else { Self::FluxPost }
    }

    pub fn value(self) -> &'static str {
        self.into()
    }
}

/// The metadata of an object that no applier should send.
pub fn local_metadata(name: &str) -> Value {
    json!({"name": name, "annotations": {annotations::LOCAL_CONFIG: "true"}})
}
