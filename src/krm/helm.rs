//! The names and marks that Helm gives things.

use super::{Object, RelPath, Source};

pub const CHART_FILE: &str = "Chart.yaml";
pub const SOURCE: &str = "# Source: ";
pub const HOOK: &str = "helm.sh/hook";
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const KEEP: (&str, &str) = ("helm.sh/resource-policy", "keep");
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "Helm");

/// Whether Helm sends this only at some moment of a release's life, such as its deletion.
pub fn is_hook(object: &Object<'_>) -> bool {
    object.annotation(HOOK).is_some_and(|moments| moments.trim() != "crd-install")
}

/// The file of the chart that Helm says it made a document of.
pub fn file_of(built: &Source) -> Option<RelPath> {
    // It starts with the chart's name, which need not be that of its folder.
    let named = built.tree.text().lines().find_map(|line| line.strip_prefix(SOURCE))?;
    RelPath::new(named.split_once('/')?.1)
}

/// Whether it comes from a `crds/` folder. Helm creates such objects, and never owns or changes them.
pub fn is_created_only(built: &Source) -> bool {
    let Some(mut file) = file_of(built) else { return false };
    while let Some(inner) = file.below("charts") {
        file =
            RelPath::new(inner.as_str().split_once('/').unwrap_or_default().1).unwrap_or_default();
    }
    file.below("crds").is_some()
}
