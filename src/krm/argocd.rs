//! The annotations and the sync options that Argo CD reads.

use super::{Object, annotations, helm};
use crate::yaml::{Node, Path};

pub const HOOK: &str = "argocd.argoproj.io/hook";
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const SKIP_DRY_RUN: &str = "SkipDryRunOnMissingResource=true";
pub const PRUNE_LAST: &str = "PruneLast=true";
pub const PRUNE_IN_BACKGROUND: &str = "PrunePropagationPolicy=background";
pub const SERVER_SIDE_APPLY: &str = "ServerSideApply=true";
const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
const SERVER_SIDE_DIFF: &str = "ServerSideDiff=true";
const HOOK_WEIGHT: &str = "helm.sh/hook-weight";

/// An Application, or the template of an ApplicationSet.
pub struct Application<'a> {
    node: Node<'a>,
    /// The way to it from its object.
    field: Path,
}

impl<'a> Application<'a> {
    const OPTIONS: [&'static str; 3] = ["spec", "syncPolicy", "syncOptions"];

    pub fn of(object: &Object<'a>) -> Option<Self> {
        let keys: &[_] = match (object.group(), object.kind()) {
            ("argoproj.io", "Application") => &[],
            ("argoproj.io", "ApplicationSet") => &["spec", "template"],
            _ => return None,
        };
        Some(Self { node: object.node.dig(keys)?, field: Path::of(keys) })
    }

    /// The folders that it syncs. There are none if it only installs charts from a registry.
    pub fn paths(&self) -> Vec<&'a str> {
        let sources = self.node.dig(&["spec", "source"]).into_iter();
        let sources = sources.chain(self.node.items_at(&["spec", "sources"]));
        let path = |source: Node<'a>| {
            let is_folder = ["chart", "ref"].iter().all(|key| source.get(key).is_none());
            source.text_at(&["path"]).or(is_folder.then_some("."))
        };
        sources.filter_map(path).collect()
    }

    pub fn installs_only_charts(&self) -> bool {
        self.paths().is_empty()
            && ["source", "sources"].iter().any(|key| self.node.dig(&["spec", key]).is_some())
    }

    pub fn options_field(&self) -> Path {
        self.field.join(&Path::of(&Self::OPTIONS))
    }

    fn has_option(&self, option: &str) -> bool {
        self.node.texts_at(&Self::OPTIONS).contains(&option)
    }

    pub fn prunes_last(&self) -> bool {
        self.has_option(PRUNE_LAST)
    }

    /// No annotation of an object can say this.
    pub fn prunes_in_background(&self) -> bool {
        self.has_option(PRUNE_IN_BACKGROUND)
    }

    /// Whether it prunes without being asked to at each sync.
    pub fn prunes_automatically(&self) -> bool {
        let flag = |key| self.node.dig(&["spec", "syncPolicy", "automated", key])?.as_bool();
        flag("prune") == Some(true) && flag("enabled") != Some(false)
    }

    /// The field that turns on server-side apply, or else server-side diff.
    pub fn server_side(&self) -> Option<Path> {
        if self.has_option(SERVER_SIDE_APPLY) {
            return Some(self.options_field());
        }
        let options = self.node.text_at(&["metadata", "annotations", COMPARE_OPTIONS])?;
        let is_on = options.split(',').any(|option| option.trim() == SERVER_SIDE_DIFF);
        is_on.then(|| self.field.join(&annotations::path(COMPARE_OPTIONS)))
    }
}

pub fn sync_options<'a>(object: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    object.annotation(SYNC_OPTIONS).unwrap_or_default().split(',').map(str::trim)
}

pub fn has_sync_option(object: &Object<'_>, wanted: &str) -> bool {
    sync_options(object).any(|option| option == wanted)
}

pub fn skips_dry_run(constraint: &Object<'_>) -> bool {
    has_sync_option(constraint, SKIP_DRY_RUN)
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
