//! Kptfiles: their pipelines, and the inventories that kpt keeps in or beside them.

use indexmap::IndexMap;

use super::{GroupKind, Object, RelPath};
use crate::yaml::{Node, Path};

pub const FILE_NAME: &str = "Kptfile";
pub const KIND: GroupKind<'static> = GroupKind::new("kpt.dev", "Kptfile");
pub const RESOURCE_GROUP: GroupKind<'static> = GroupKind::new("kpt.dev", "ResourceGroup");
pub const INVENTORY_ID: &str = "cli-utils.sigs.k8s.io/inventory-id";

/// One function of a pipeline.
pub struct PipelineStep<'a> {
    pub field: Path,
    pub node: Node<'a>,
}

impl PipelineStep<'_> {
    /// The function's own name.
    pub fn function(&self) -> Option<String> {
        match self.node.text_at(&["image"]) {
            Some(image) => Some(function_name(image).to_owned()),
            None => Some(function_name(self.command()?.first()?).to_owned()),
        }
    }

    /// The words of an `exec` step.
    pub fn command(&self) -> Option<Vec<String>> {
        shlex::split(self.node.text_at(&["exec"])?)
    }

    pub fn config_file(&self, kptfile: &Object<'_>) -> Option<RelPath> {
        kptfile.folder()?.resolve(self.node.text_at(&["configPath"])?)
    }
}

/// An image without its registry, tag and digest, or the file name of a program.
pub fn function_name(image_or_path: &str) -> &str {
    let without_digest = image_or_path.split_once("@sha").map_or(image_or_path, |(name, _)| name);
    let last = without_digest.rsplit('/').next().unwrap_or_default();
    last.split(':').next().unwrap_or_default().trim_end_matches(".exe")
}

/// The mutators, then the validators.
pub fn steps<'a>(kptfile: &Object<'a>) -> Vec<PipelineStep<'a>> {
    let steps = ["mutators", "validators"].into_iter().flat_map(|list| {
        let nodes = kptfile.node.items_at(&["pipeline", list]).enumerate();
        nodes.map(move |(index, node)| PipelineStep {
            field: Path::of(&["pipeline", list]).index(index),
            node,
        })
    });
    steps.collect()
}

/// Whether the object records what was applied, in any of the three ways that kpt has had.
pub fn holds_inventory(object: &Object<'_>) -> bool {
    match object.group_kind {
        RESOURCE_GROUP => true,
        KIND => object.node.get("inventory").is_some_and(|inventory| !inventory.is_empty()),
        GroupKind::CONFIG_MAP => object.label(INVENTORY_ID).is_some(),
        _ => false,
    }
}

pub const LOCKED_COMMIT: [&str; 3] = ["upstreamLock", "git", "commit"];

/// The commit that the package was last fetched at, if it follows an upstream.
pub fn locked_commit<'a>(kptfile: &Object<'a>) -> Option<&'a str> {
    kptfile.node.get("upstream").and(kptfile.node.text_at(&LOCKED_COMMIT))
}

/// The values of a ConfigMap's `data`, or of a step's `configMap`, as a function gets them.
pub fn texts(data: Node<'_>) -> IndexMap<&str, &str> {
    data.entries().into_iter().filter_map(|(key, value)| key.text().zip(value.text())).collect()
}

/// Whether `kpt fn render` runs this Kptfile's pipeline before those of the nested packages.
pub fn renders_top_down(kptfile: &Object<'_>) -> bool {
    kptfile.annotation("kpt.dev/bfs-rendering").is_some_and(|it| it.eq_ignore_ascii_case("true"))
}

/// The messages of the results that the last `kpt fn render` stored here, as it does from beta.62.
pub fn stored_results<'a>(kptfile: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let steps = kptfile.node.items_at(&["status", "renderStatus", "mutationSteps"]);
    let results = steps.flat_map(|step| step.items_at(&["results"]));
    results.filter_map(|result| result.text_at(&["message"]))
}
