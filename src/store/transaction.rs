//! The files that one run writes and removes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::access::Access;
use super::disk;
use super::journal::{Journal, JournalStep};
use super::staging::Staging;
use super::write::{Content, Write};
use crate::krm::write::Files;
use crate::krm::{Input, RelPath};

pub struct Transaction {
    pub(super) root: PathBuf,
    /// Where the package was read from, if from disk.
    pub(super) source: Option<PathBuf>,
    pub(super) writes: BTreeMap<RelPath, Write>,
    /// Each with the checksum that it had when it was read.
    pub(super) removals: BTreeMap<RelPath, u32>,
    /// Files of our own that it overwrites although the user has changed them.
    pub edited: Vec<RelPath>,
}

impl Transaction {
    pub fn in_place(root: &Path, files: &Files, input: &Input) -> anyhow::Result<Self> {
        let replaced = input.sources.iter().filter_map(|source| {
            let path = source.path.clone().filter(|path| files.replaced.contains(path))?;
            Some((path, crc32fast::hash(&source.bytes())))
        });
        let (mut removals, mut writes) = (BTreeMap::from_iter(replaced), BTreeMap::new());
        for (path, file) in &files.written {
            let write = Write { old: removals.remove(path), ..Write::of(file, input, Some(root)) };
            disk::check_room(root, path, &|_| false)?;
            let place = root.join(path.as_str());
            if write.old.is_none() && place.symlink_metadata().is_ok() {
                bail!(
                    "{} is in the way, and gatefold cannot read it as what belongs there",
                    place.display()
                );
            }
            if !write.is_at(&place) {
                writes.insert(path.clone(), write);
            }
        }
        for (from, to) in &files.carried {
            let (old, place) = (disk::place(root, from)?, root.join(to.as_str()));
            disk::check_room(root, to, &|_| false)?;
            if old.is_symlink() {
                bail!(
                    "{} is a symbolic link, which would lead elsewhere once moved; move it by hand",
                    old.display()
                );
            } else if place.symlink_metadata().is_ok() || writes.contains_key(to) {
                bail!("{} is in the way of {}", place.display(), old.display());
            }
            removals.extend(disk::fingerprint(&old)?.map(|sum| (from.clone(), sum)));
            writes.insert(
                to.clone(),
                Write::new(Content::CopyOf(old), Some(from.clone()), Some(root)),
            );
        }
        let (root, source) = (root.to_owned(), Some(root.to_owned()));
        Ok(Self { root, source, writes, removals, edited: Vec::new() })
    }

    /// Makes the folder no longer pass for the output of `-o`.
    pub fn disown(&mut self) -> anyhow::Result<()> {
        let manifest = RelPath::default().child(disk::MANIFEST);
        self.removals
            .extend(disk::fingerprint(&self.root.join(disk::MANIFEST))?.map(|sum| (manifest, sum)));
        Ok(())
    }

    /// How many files it writes, and how many it removes.
    pub fn counts(&self) -> (usize, usize) {
        (self.writes.keys().filter(|path| !disk::is_own_file(path)).count(), self.removals.len())
    }

    pub fn commit(&self) -> anyhow::Result<()> {
        if self.writes.is_empty() && self.removals.is_empty() {
            return Ok(());
        }
        let save = |path: &RelPath, to: &Path| self.writes[path].save(to);
        Staging::at(&self.root)
            .and_then(|staging| staging.commit(self.journal(), save))
            .with_context(|| format!("cannot write to {}", self.root.display()))
    }

    /// New files, then replaced ones, then removals. Only a removal that makes room goes first.
    fn journal(&self) -> Journal {
        let step = |path: &RelPath, remove, old| JournalStep {
            path: path.clone(),
            remove,
            old,
            new: None,
        };
        let writes = self.writes.iter().map(|(path, write)| step(path, false, write.old));
        let removals = self.removals.iter().map(|(path, old)| step(path, true, Some(*old)));
        let mut steps: Vec<_> = writes.chain(removals).collect();
        let folders = self.folders();
        steps.sort_by_cached_key(|step| {
            let makes_room = folders.contains_key(&step.path)
                || step.path.ancestors().any(|folder| self.writes.contains_key(&folder));
            (!makes_room, step.remove, step.old.is_some())
        });
        Journal { steps, folders }
    }

    /// A folder is like the one that its files come from. One with no such model, such as a stage's
    /// own, is like the package's.
    fn folders(&self) -> BTreeMap<RelPath, Access> {
        let mut models = BTreeMap::<_, RelPath>::new();
        for (path, write) in &self.writes {
            let mut origins = write.origin.iter().flat_map(RelPath::ancestors);
            for folder in path.ancestors() {
                let (model, origin) = (models.entry(folder).or_default(), origins.next());
                if let Some(origin) = origin.filter(|_| model.is_root()) {
                    *model = origin;
                }
            }
        }
        let access = |model: RelPath| {
            let model = self.source.as_ref().map(|source| source.join(model.as_str()));
            model.as_deref().map(Access::of).unwrap_or_default().writable()
        };
        models.into_iter().map(|(folder, model)| (folder, access(model))).collect()
    }
}
