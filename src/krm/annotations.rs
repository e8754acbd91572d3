//! Annotations that kpt and kustomize define.

use crate::yaml::Path;

pub const APPLY_TIME_MUTATION: &str = "config.kubernetes.io/apply-time-mutation";
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
pub const FUNCTION: &str = "config.kubernetes.io/function";
pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

pub(super) const PATH: &str = "internal.config.kubernetes.io/path";
pub(super) const LEGACY_PATH: &str = "config.kubernetes.io/path";
pub(super) const INDEX: &str = "internal.config.kubernetes.io/index";
pub(super) const LEGACY_INDEX: &str = "config.kubernetes.io/index";
pub(super) const PACKAGE_PATH: &str = "internal.config.kubernetes.io/package-path";
/// By which kpt merges a selection back. It has the first name up to beta.67, and then the second.
pub(super) const KPT_RESOURCE_IDS: [&str; 2] =
    ["internal.config.k8s.io/kpt-resource-id", "internal.config.kubernetes.io/kpt-resource-id"];
pub(super) const KUSTOMIZE_ID: &str = "kustomize.config.k8s.io/id";

/// Those that say which file an item of a stream is in.
pub(super) const PLACE: [&str; 7] = [
    PATH,
    LEGACY_PATH,
    INDEX,
    LEGACY_INDEX,
    PACKAGE_PATH,
    KPT_RESOURCE_IDS[0],
    KPT_RESOURCE_IDS[1],
];

pub fn path(key: &'static str) -> Path {
    Path::of(&["metadata", "annotations", key])
}
