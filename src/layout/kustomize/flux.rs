//! Under Flux the root lists only the Flux Kustomizations, so all else must be in a stage.

use std::collections::BTreeSet;

use super::Planner;
use crate::finding::Place;
use crate::graph::Role;
use crate::krm::kustomization::Kustomization;
use crate::krm::{ObjectIx, RelPath};
use crate::yaml::Path;

impl<'a> Planner<'_, 'a> {
    /// Without a kustomization at its path Flux takes every file, so the stages must list them all.
    pub(super) fn list_loose_files(&mut self) {
        let graph = &self.cx.graph;
        let files = graph.deployed().filter_map(|(_, object)| object.file.as_ref());
        let loose =
            files.filter(|file| !graph.listing.is_kept_by_user && !graph.listing.reaches(file));
        let loose = loose.filter_map(|file| graph.listing.flux_entry(file));
        // A kustomization can deploy without any file of ours, from a generator or a URL.
        for path in loose.chain(graph.listing.outermost_folders()).collect::<BTreeSet<_>>() {
            let succession = self.succession(&path, 0);
            let remains = !succession.is_gone
                && (self.cx.graph.stages.of_path(&path).0.is_some()
                    || self.deploys_in_place(&path));
            for heir in succession.heirs.into_iter().chain(remains.then_some(path)) {
                match self.cx.graph.stages.of_path(&heir) {
                    (Some(stage), inside) if !inside.is_root() => {
                        self.lists.entry(stage.folder()).or_default().paths.insert(heir);
                    }
                    (Some(_), _) => {}
                    (None, _) => self.refuse_for_flux(Place::File(heir.clone()), heir.as_str()),
                }
            }
        }
    }

    pub(super) fn leave_only_flux(&mut self, root: &Kustomization<'a>, flux_file: &RelPath) {
        for entry in root.entries.iter().filter(|entry| entry.target.as_ref() != Some(flux_file)) {
            match entry.target.as_ref().map(|target| (target, self.cx.graph.stages.of_path(target)))
            {
                Some((_, (Some(_), inside))) if inside.is_root() => self.remove(root, entry),
                Some((_, (Some(_), _))) => {}
                Some((target, _)) if !self.deploys_in_place(target) => {}
                _ => self.refuse_for_flux((root.object, entry.field.clone()), entry.text),
            }
        }
        if let Some(key) =
            root.transform.filter(|_| self.cx.graph.with_role(Role::Flux).next().is_none())
        {
            self.refuse_for_flux((root.object, Path::default().key(key.to_owned())), key);
        }
    }

    /// Whether building `path` may still give an object once ours have moved out.
    fn deploys_in_place(&self, path: &RelPath) -> bool {
        let (package, graph) = (self.cx.package, &self.cx.graph);
        let stays = |ix: &ObjectIx| {
            self.destination(*ix).is_none()
                && !package[*ix].is_local_config()
                && graph.role(*ix) != Role::Flux
        };
        graph.kustomizations.reach([path.clone()]).iter().any(|path| {
            match (self.kustomization(path), package.objects_in(path)) {
                (Some(nested), _) => {
                    nested.transform.is_some()
                        || nested.entries.iter().any(|entry| entry.target.is_none())
                }
                (None, []) => true,
                (None, objects) => objects.iter().any(stays),
            }
        })
    }

    fn refuse_for_flux(&mut self, place: impl Into<Place>, what: &str) {
        let message = format!("cannot split for Flux: {what:?} would stay outside both stages");
        let help = "put it in pre/kustomization.yaml or post/kustomization.yaml, or have the overlay \
                    built and split with `gatefold render OVERLAY -o DIR`";
        self.out.error(place, message, help);
    }
}
