//! How much of what a sync applies comes from the package. One sync can apply many packages, and an
//! object can move between two, so a mark alone does not say.

use std::collections::BTreeMap;

use super::syncs::{LiveSync, Syncs, other_stages};
use crate::applier::{Controller, SyncId};
use crate::config::Stages;
use crate::deploy::{Origin, Plan};
use crate::finding::listing;
use crate::gatekeeper::Class;
use crate::krm::{Form, RelPath};

#[derive(Clone, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// What came from this file or folder of the repository.
    Below(RelPath),
    /// All of it, going only by its marks on most of the package.
    Assumed,
    /// It applies the package and more, or no one can tell. With the reason.
    Unknown(String),
    /// It applies another package.
    Other,
}

pub struct Site<'s> {
    pub plan: &'s Plan<'s>,
    pub controller: &'s dyn Controller,
    pub origin: &'s Origin,
}

impl Site<'_> {
    pub fn extents(&self, syncs: &Syncs) -> BTreeMap<SyncId, Extent> {
        let placed: BTreeMap<_, _> =
            syncs.iter().map(|(id, sync)| (id, self.by_place(sync))).collect();
        let is_own = |extent: &Option<_>| matches!(extent, Some(Extent::Whole | Extent::Below(_)));
        let has_own = syncs.iter().any(|(id, it)| !it.marked.is_empty() && is_own(&placed[id]));
        let leading = self.leading(syncs);
        let extent = |id: &SyncId| {
            let leads = leading.contains(&id);
            let is_stage = || leading.iter().any(|it| other_stages(it).contains(id));
            let is_beside_own =
                || other_stages(id).iter().any(|it| placed.get(it).is_some_and(is_own));
            match placed[id].clone() {
                Some(Extent::Unknown(_)) if !leads => Extent::Other,
                Some(extent) => extent,
                None if is_beside_own() => Extent::Assumed,
                None if !has_own && (leads || is_stage()) => Extent::Assumed,
                None => Extent::Other,
            }
        };
        let checked = |(id, sync): (&SyncId, &LiveSync)| {
            let additions = sync.record.as_ref().map_or(&[][..], |record| &record.additions);
            let extent = match extent(id) {
                extent if extent == Extent::Other || additions.is_empty() => extent,
                _ => Extent::Unknown(format!(
                    "it adds or renames objects by {}",
                    listing(additions, "and")
                )),
            };
            (id.clone(), extent)
        };
        syncs.iter().map(checked).collect()
    }

    /// For each stage, the syncs that have marked the most of its policy. Many packages bring the
    /// same Namespace, so other objects count only where no policy is marked.
    fn leading<'i>(&self, syncs: &'i Syncs) -> Vec<&'i SyncId> {
        let is_policy = |ix| self.plan.graph.class(ix).is_some_and(Class::is_gatekeepers);
        let has_policy = syncs.values().flat_map(|it| &it.marked).any(|(ix, _)| is_policy(*ix));
        let counts = |ix| match has_policy {
            true => is_policy(ix),
            false => self.plan.graph.class(ix) != Some(Class::Namespace),
        };
        let of_stage = |stage| {
            let count = move |sync: &LiveSync| {
                let marked = sync.marked.iter();
                marked.filter(|(ix, _)| counts(*ix) && self.plan.stage(*ix) == stage).count()
            };
            let most = syncs.values().map(count).max().unwrap_or_default();
            syncs.iter().filter(move |(_, it)| most > 0 && count(it) == most).map(|(id, _)| id)
        };
        Stages::Three.iter().flat_map(of_stage).collect()
    }

    /// Whether `diff` was given only a file or a folder of what lies at `fluxPath`.
    fn is_a_part(&self) -> bool {
        let whole = self.plan.graph.config.flux_path.as_ref().filter(|path| !path.is_root());
        matches!((whole, self.origin), (Some(whole), Origin::InRepository(given))
            if given.below(whole.as_str()).is_some_and(|inside| !inside.is_root()))
    }

    fn declares(&self, sync: &LiveSync) -> bool {
        sync.is_declared && !self.is_a_part()
    }

    /// `None` unless both the package's place and the sync's are known.
    fn by_place(&self, sync: &LiveSync) -> Option<Extent> {
        let record = sync.record.as_ref().ok();
        match record.map_or(&[][..], |it| &it.folders) {
            [] if self.declares(sync) => Some(Extent::Whole),
            [] => self.by_files(sync),
            [Some(folder)] => self.by_folder(sync, folder),
            [None] => Some(Extent::Unknown("it applies no folder of a repository".to_owned())),
            _ => Some(Extent::Unknown("it has several sources".to_owned())),
        }
    }

    fn by_folder(&self, sync: &LiveSync, folder: &RelPath) -> Option<Extent> {
        let wider = || {
            Extent::Unknown(format!(
                "it applies all of {folder}; give diff that folder to see them"
            ))
        };
        let own = match (&self.plan.graph.config.flux_path, self.origin) {
            (_, Origin::InRepository(path)) if self.is_a_part() => path,
            (Some(path), _) | (None, Origin::InRepository(path)) => path,
            // With no repository, the folder's path must still end as the sync's does.
            (None, Origin::OnDisk(path)) if !folder.is_root() => {
                let is_at = |path: &std::path::Path| path.ends_with(folder.as_str());
                let is_stage =
                    Stages::Three.iter().any(|it| is_at(&path.join(it.folder().as_str())));
                return match is_at(path) || is_stage {
                    true => Some(Extent::Whole),
                    false => path.ancestors().any(is_at).then(wider),
                };
            }
            (None, _) => return self.declares(sync).then_some(Extent::Whole),
        };
        let is_stage =
            |inside: &RelPath| Stages::Three.iter().any(|stage| stage.folder() == *inside);
        Some(match folder.below(own.as_str()) {
            Some(inside) if inside.is_root() || is_stage(&inside) => Extent::Whole,
            // A folder inside may be a package of its own, which this one does not list.
            Some(_) if sync.marked.is_empty() => Extent::Other,
            Some(_) => Extent::Whole,
            None if self.declares(sync) => Extent::Whole,
            None if own.below(folder.as_str()).is_some() => wider(),
            None => Extent::Unknown(format!(
                "it applies {folder} and not {own}; give diff that folder to see them"
            )),
        })
    }

    /// For a controller that notes the file of each object.
    fn by_files(&self, sync: &LiveSync) -> Option<Extent> {
        let files =
            sync.marked.iter().filter_map(|(ix, it)| Some((*ix, self.controller.file_of(it)?)));
        let files: Vec<_> = files.collect();
        let (_, first) = files.first()?;
        if let Origin::InRepository(own) = self.origin {
            let is_inside = files.iter().any(|(_, file)| file.below(own.as_str()).is_some());
            return Some(match is_inside {
                true => Extent::Below(own.clone()),
                false => Extent::Unknown(format!(
                    "it has this package's objects from {} and not from {own}; give diff that folder to see them",
                    first.parent()
                )),
            });
        }
        let package = self.plan.graph.package;
        let is_folder = matches!(self.origin, Origin::OnDisk(path) if path.is_dir());
        let mut roots = files.iter().filter_map(|(ix, file)| {
            let inside = package[*ix].file.as_ref()?;
            let mut above = file.ancestors().chain([RelPath::default()]);
            above.find(|root| root.join(inside) == *file)
        });
        roots.next().filter(|_| is_folder && package.input.form == Form::Folder).map(Extent::Below)
    }
}
