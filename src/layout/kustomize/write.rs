//! Turns the planned lists into edits, copies and new kustomizations.

use foldhash::HashSet;
use indexmap::IndexSet;
use serde_json::json;

use super::Planner;
use crate::config::marks::{self, Generated};
use crate::krm::kustomization::{self, Entry, Kustomization};
use crate::krm::{Change, Form, RelPath};
use crate::yaml::{Edit, Path};

impl<'a> Planner<'_, 'a> {
    pub(super) fn finish(mut self) -> Vec<Change> {
        for (object, fields) in std::mem::take(&mut self.removals) {
            self.changes
                .extend(fields.into_iter().map(|field| Change::Edit(object, Edit::remove(field))));
        }
        for (folder, list) in std::mem::take(&mut self.lists) {
            let model = list.model.as_ref().and_then(|model| self.kustomization(model));
            match (self.kustomization(&folder), model) {
                (Some(existing), _) => {
                    let edits = additions(existing, &folder, &list.paths);
                    self.changes
                        .extend(edits.into_iter().map(|edit| Change::Edit(existing.object, edit)));
                }
                (None, _)
                    if self.cx.graph.listing.reaches(&folder) && self.is_listed_unseen(&folder) => {
                }
                (None, Some(model)) => self.copy(model, &folder, &list.paths),
                (None, None) => self.create(&folder, &list.paths),
            }
        }
        self.changes
    }

    /// kpt does not pass on a file named `Kustomization`, and a new one would overwrite it.
    fn is_listed_unseen(&mut self, folder: &RelPath) -> bool {
        let lists_it = |root: &&Kustomization<'_>| {
            root.entries.iter().any(|entry| entry.target.as_ref() == Some(folder))
        };
        let root = self.kustomization(&RelPath::default()).filter(lists_it);
        let Some(root) = root.filter(|_| self.cx.package.input.form == Form::Stream) else {
            return false;
        };
        let message =
            format!("cannot split: the kustomization of {folder}/ is not among the items");
        self.out.error(root.object, message, "run `gatefold render`, which reads every file");
        true
    }

    /// `kubectl apply -R` would choke on a `kustomization.yaml`, but skips a file with no extension.
    fn file_in(&self, folder: &RelPath) -> RelPath {
        let [usual, _, bare] = kustomization::FILE_NAMES;
        folder.child(if self.cx.config.applier().needs_bare_stages { bare } else { usual })
    }

    fn copy(&mut self, model: &Kustomization<'a>, folder: &RelPath, paths: &IndexSet<RelPath>) {
        let is_foreign = |entry: &&Entry<'_>| {
            !folder.resolve(entry.text).is_some_and(|path| paths.contains(&path))
        };
        let mut edits: Vec<_> = model
            .entries
            .iter()
            .filter(is_foreign)
            .map(|entry| Edit::remove(entry.field.clone()))
            .collect();
        edits.extend(additions(model, folder, paths));
        edits.extend(self.component_edits(model, folder));
        edits.extend(kustomization::local_config_edits(&self.cx.package[model.object]));
        self.changes.push(Change::Copy(model.object, self.file_in(folder), edits));
    }

    fn create(&mut self, folder: &RelPath, paths: &IndexSet<RelPath>) {
        let mut metadata =
            marks::local_metadata(if folder.is_root() { "root" } else { folder.file_name() });
        if self.cx.layout.flux_file.is_some() && !self.cx.graph.listing.is_kept_by_user {
            metadata["annotations"][marks::GENERATED] = Generated::ResourceList.value().into();
        }
        let resources: Vec<_> = paths.iter().map(|path| path.seen_from(folder)).collect();
        let object = json!({"apiVersion": kustomization::API_VERSION, "kind": "Kustomization", "metadata": metadata, "resources": resources});
        self.changes.push(Change::create(self.file_in(folder), object));
    }
}

/// Appends the `paths` that `kustomization`, if it stood in `folder`, would not list yet.
fn additions(
    kustomization: &Kustomization<'_>,
    folder: &RelPath,
    paths: &IndexSet<RelPath>,
) -> Vec<Edit> {
    let listed: HashSet<_> =
        kustomization.entries.iter().filter_map(|entry| folder.resolve(entry.text)).collect();
    let missing = paths.iter().filter(|path| !listed.contains(*path));
    missing.map(|path| Edit::append(Path::of(&["resources"]), path.seen_from(folder))).collect()
}
