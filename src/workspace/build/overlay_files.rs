//! All that kustomize will read to build a folder, found before it runs.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::File;
use crate::krm::kustomization::{FILE_NAMES, PLUGIN_LISTS, is_remote};
use crate::yaml::{Node, Tree};

const RESOURCES: [&str; 2] = ["resources", "bases"];
const OTHER_PATHS: [&str; 11] = [
    "components",
    "configurations",
    "crds",
    "env",
    "envs",
    "files",
    "patches",
    "patchesstrategicmerge",
    "path",
    "paths",
    "targetfilepath",
];

#[derive(Debug, Default)]
pub struct OverlayFiles {
    pub resources: Vec<File>,
    /// Kustomizations, patches and plugin configurations, the outermost last.
    pub changes: Vec<File>,
    /// The first address that kustomize would fetch.
    pub remote: Option<String>,
    seen: HashSet<(PathBuf, bool)>,
}

impl OverlayFiles {
    pub fn of(folder: &Path) -> Self {
        let mut files = Self::default();
        files.visit(folder, folder, true);
        files
    }

    /// For one object that stands in `file` as it is.
    pub fn of_resource(file: File) -> Self {
        Self { resources: vec![file], ..Self::default() }
    }

    /// `home` is the folder of the kustomization that names `path`.
    fn visit(&mut self, path: &Path, home: &Path, is_resource: bool) {
        if !fs::canonicalize(path).is_ok_and(|real| self.seen.insert((real, is_resource))) {
            return;
        }
        let kustomization =
            FILE_NAMES.iter().map(|name| path.join(name)).find(|file| file.is_file());
        match kustomization {
            Some(file) => {
                let file = File::read(&file);
                file.roots().for_each(|root| self.follow(root, "", path, is_resource));
                self.changes.push(file);
            }
            None if !path.is_file() => {}
            None if is_resource => self.resources.push(File::read(path)),
            None => {
                let file = File::read(path);
                for root in file.roots().filter(|root| is_builtin_plugin(*root)) {
                    self.follow(root, "", home, false);
                }
                self.changes.push(file);
            }
        }
    }

    /// kustomize takes `key` in any case.
    fn follow(&mut self, node: Node<'_>, key: &str, home: &Path, lists_resources: bool) {
        node.items().for_each(|item| self.follow(item, key, home, lists_resources));
        for (name, value) in node.entries() {
            let name = name.key_name().to_lowercase();
            if !["metadata", "commonannotations", "commonlabels", "labels"].contains(&&*name) {
                self.follow(value, &name, home, lists_resources);
            }
        }
        let is_path =
            RESOURCES.contains(&key) || PLUGIN_LISTS.contains(&key) || OTHER_PATHS.contains(&key);
        let Some(text) = node.as_str().filter(|_| is_path) else { return };
        if let Ok(inline) = Tree::parse(text.to_owned())
            && inline.documents().any(|document| document.root().is_map())
        {
            for document in inline.documents().filter(|found| is_builtin_plugin(found.root())) {
                self.follow(document.root(), "", home, false);
            }
        } else if is_remote(text) {
            self.remote.get_or_insert_with(|| text.to_owned());
        } else {
            let is_resource = lists_resources && (RESOURCES.contains(&key) || key == "components");
            // What a generator reads may be a secret, and no finding needs to show it.
            if !["files", "env", "envs"].contains(&key) {
                self.visit(&home.join(text), home, is_resource);
            }
        }
    }
}

fn is_builtin_plugin(root: Node<'_>) -> bool {
    root.text_at(&["apiVersion"]) == Some("builtin")
}
