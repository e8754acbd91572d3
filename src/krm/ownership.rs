//! The labels and annotations by which a controller or a tool knows its own objects.

pub const OWNING_INVENTORY: &str = "config.k8s.io/owning-inventory";
pub const PART_OF: &str = "applyset.kubernetes.io/part-of";
/// Either keeps kpt and Config Sync from pruning an object.
pub const KPT_KEEP: [(&str, &str); 2] = [
    ("cli-utils.sigs.k8s.io/on-remove", "keep"),
    ("client.lifecycle.config.k8s.io/deletion", "detach"),
];

/// No package writes these for itself.
const OF_CONTROLLERS: [&str; 7] = [
    "argocd.argoproj.io/installation-id",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
];
const PREFIXES: [&str; 4] =
    ["configmanagement.gke.io/", "configsync.gke.io/", "kapp.k14s.io/", "meta.helm.sh/"];
/// Argo CD can track by the first, and Config Sync and Helm look at the second.
const ALSO_OF_PACKAGES: [&str; 2] = ["app.kubernetes.io/instance", "app.kubernetes.io/managed-by"];

pub fn is_mark(key: &str) -> bool {
    OF_CONTROLLERS.contains(&key) || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether it is a mark where a controller has set it, and an ordinary label where a package has.
pub fn may_be_mark(key: &str) -> bool {
    is_mark(key) || ALSO_OF_PACKAGES.contains(&key)
}
