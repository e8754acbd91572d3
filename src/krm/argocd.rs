//! The annotations that Argo CD reads.

use super::{Object, helm};

const HOOK: &str = "argocd.argoproj.io/hook";
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const SKIP_DRY_RUN: &str = "SkipDryRunOnMissingResource=true";
const HOOK_WEIGHT: &str = "helm.sh/hook-weight";

pub fn sync_options<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    object.annotation(SYNC_OPTIONS).unwrap_or_default().split(',').map(str::trim)
}

pub fn skips_dry_run(constraint: &Object<'_>) -> bool {
    sync_options(constraint).any(|option| option == SKIP_DRY_RUN)
}

/// Whether someone has said when it is synced.
pub fn has_wave(object: &Object<'_>) -> bool {
    [SYNC_WAVE, HOOK_WEIGHT].iter().any(|key| object.annotation_node(key).is_some())
        || hook_annotation(object).is_some()
}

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
                .annotation(HOOK_WEIGHT)
                .and_then(|weight| weight.parse::<i32>().ok())
                .map_or(0, i64::from),
        ),
    }
}
