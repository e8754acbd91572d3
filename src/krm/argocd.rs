//! The annotations that Argo CD reads.

use super::{Object, helm};

const HOOK: &str = "argocd.argoproj.io/hook";
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub fn is_annotated(object: &Object<'_>) -> bool {
    [SYNC_WAVE, SYNC_OPTIONS, HOOK].iter().any(|key| object.annotation(key).is_some())
}

/// The annotation that makes the object a hook. Argo CD also runs Helm's hooks as its own.
pub fn hook_annotation(object: &Object<'_>) -> Option<&'static str> {
    let is_hook = |key| {
        object.annotation(key).is_some_and(|kind| !matches!(kind.trim(), "Skip" | "crd-install"))
    };
    [HOOK, helm::HOOK].into_iter().find(|key| is_hook(key))
}

/// `None` if the annotation is not an integer.
pub fn wave(object: &Object<'_>) -> Option<i64> {
    match object.annotation_node(SYNC_WAVE) {
        Some(wave) => wave.text()?.parse::<i32>().ok().map(i64::from),
        None => Some(
            object
                .annotation("helm.sh/hook-weight")
                .and_then(|weight| weight.parse::<i32>().ok())
                .map_or(0, i64::from),
        ),
    }
}
