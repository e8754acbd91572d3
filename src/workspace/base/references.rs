//! The other files that a file may name, and whether a build would read the same in two places.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use ignore::WalkBuilder;
use memchr::memmem;
use path_clean::PathClean;

use crate::gatekeeper::suite::SUITE;
use crate::krm::{helm, kustomization};
use crate::workspace::build::File;
use crate::yaml::Node;

/// Each text in a kustomization, a plugin's configuration, a suite or a `Chart.yaml` that could be a
/// path. `content` is that of `file`.
pub fn named_in(file: &Path, content: &[u8]) -> Vec<String> {
    let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let says = |words: &str| memmem::find(content, words.as_bytes()).is_some();
    if !kustomization::FILE_NAMES.contains(&name)
        && name != helm::CHART_FILE
        && !says(SUITE.group)
        && !says("builtin")
    {
        return Vec::new();
    }
    let file = File::read(file);
    let (mut pending, mut named): (Vec<Node<'_>>, _) = (file.roots().collect(), Vec::new());
    while let Some(node) = pending.pop() {
        pending.extend(node.items().chain(node.entries().into_iter().map(|(_, value)| value)));
        let text = node.as_str().filter(|text| !text.is_empty() && !text.contains('\n'));
        // A generator's file may be given as `key=path`.
        let path = text.and_then(|text| text.trim_start_matches("file://").rsplit('=').next());
        named.extend(path.filter(|path| !["", "."].contains(path)).map(str::to_owned));
    }
    named
}

/// Whether the overlay or the chart in `now`, and all that it names, is the same in `then`.
pub fn is_untouched(now: &Path, then: &Path) -> bool {
    let (mut pending, mut seen) = (vec![PathBuf::new()], HashSet::default());
    while let Some(inside) = pending.pop() {
        let [ours, theirs] = [now, then].map(|root| root.join(&inside));
        if ours.join(helm::CHART_FILE).is_file() {
            if files_below(&ours) != files_below(&theirs) {
                return false;
            }
        } else if ours.is_dir() {
            pending.extend(kustomization::FILE_NAMES.map(|name| inside.join(name)));
        } else {
            let content = fs::read(&ours).ok();
            if theirs.is_dir() || content != fs::read(&theirs).ok() {
                return false;
            }
            let named = content.map(|content| named_in(&ours, &content)).unwrap_or_default();
            let paths = named.into_iter().filter(|name| Path::new(name).is_relative());
            pending.extend(
                paths
                    .map(|name| inside.join("..").join(name).clean())
                    .filter(|it| seen.insert(it.clone())),
            );
        }
    }
    true
}

fn files_below(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
    let files = entries.filter_map(|it| {
        Some((it.path().strip_prefix(folder).ok()?.to_owned(), fs::read(it.path()).ok()?))
    });
    files.collect()
}
