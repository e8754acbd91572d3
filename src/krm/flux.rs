//! The annotations that Flux reads.

use super::Object;

pub const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const APPLY_POLICY: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub const DISABLED: &str = "disabled";

pub fn is_never_pruned(object: &Object<'_>) -> bool {
    object.annotation(PRUNE) == Some(DISABLED)
}

/// Whether Flux leaves it as it is once it exists.
pub fn is_only_created(object: &Object<'_>) -> bool {
    let values = object.annotation(APPLY_POLICY).into_iter().chain(object.label(APPLY_POLICY));
    values.into_iter().any(|value| value.eq_ignore_ascii_case("IfNotPresent"))
}
