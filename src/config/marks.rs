//! gatefold's own annotations.

use serde_json::{Value, json};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::Stage;
use crate::krm::{Object, annotations, flux};
use crate::yaml::Edit;

pub const STAGE: &str = "gatefold/stage";
pub const IGNORE: &str = "gatefold/ignore";
pub const GENERATED: &str = "gatefold/generated";
pub const ORIGINAL_RULES: &str = "gatefold/original-rules";
/// On `pre/Kptfile` only.
pub const SPLIT: &str = "gatefold/split";
/// On the Flux Kustomization of `post` only.
pub const MOVE: &str = "gatefold/move";
/// Says that gatefold keeps Flux from pruning the object, until it is in the stage that this names.
pub const MOVING_TO: &str = "gatefold/moving-to";
pub const ALL: [&str; 5] = [STAGE, IGNORE, GENERATED, ORIGINAL_RULES, MOVING_TO];

pub fn stage(object: &Object<'_>) -> Option<Stage> {
    Stage::named(object.annotation(STAGE)?.trim())
}

pub fn ignored<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    rules_in(object.annotation(IGNORE).unwrap_or_default())
}

/// The entries of an ignore annotation.
pub fn rules_in(annotation: &str) -> impl Iterator<Item = &str> {
    annotation.split(',').map(str::trim).filter(|id| !id.is_empty())
}

/// The objects that gatefold adds and then keeps up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Generated {
    StandInCrd,
    FluxPre,
    FluxPost,
    FluxGoverned,
    /// A kustomization that lists every deployable file.
    ResourceList,
}

impl Generated {
    pub fn of(object: &Object<'_>) -> Option<Self> {
        object.annotation(GENERATED)?.parse().ok()
    }

    pub fn flux(stage: Stage) -> Self {
        match stage {
            Stage::Pre => Self::FluxPre,
            Stage::Post => Self::FluxPost,
            Stage::Governed => Self::FluxGoverned,
        }
    }

    pub fn value(self) -> &'static str {
        self.into()
    }
}

/// How far a move to a later Flux Kustomization has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Move {
    Waiting,
    /// Only the user writes this, so that no number of runs can skip the commit in between.
    Synced,
}

impl Move {
    pub fn of(post: &Object<'_>) -> Option<Self> {
        post.annotation(MOVE)?.parse().ok()
    }
}

/// The edits that take off an object what gatefold put on it for a move.
pub fn end_of_move(object: &Object<'_>) -> impl Iterator<Item = Edit> + use<> {
    let keys = object.annotation(MOVING_TO).map(|_| [flux::PRUNE, MOVING_TO]);
    keys.into_iter().flatten().map(|key| Edit::remove_with_empty_parent(annotations::path(key)))
}

/// The metadata of an object that no applier should send.
pub fn local_metadata(name: &str) -> Value {
    json!({"name": name, "annotations": {annotations::LOCAL_CONFIG: "true"}})
}
