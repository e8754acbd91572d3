//! Makes many file changes one. Every new file is first written to a staging folder; a journal then
//! commits to the change; the rest is renames. A failure undoes them, and after a kill the next run
//! finishes them. New files appear before old ones go, so no object is ever missing.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::Transaction;
use super::disk::{fingerprint, place};
use crate::krm::RelPath;

pub const FOLDER: &str = ".gatefold-journal";
const JOURNAL: &str = "journal";

#[derive(Serialize, Deserialize)]
#[serde(tag = "version")]
enum Journal {
    #[serde(rename = "1")]
    V1 { steps: Vec<Step> },
}

#[derive(Serialize, Deserialize)]
struct Step {
    path: RelPath,
    remove: bool,
    /// The checksum of the file that this step replaces or removes.
    old: Option<u32>,
}

pub fn refuse_if_interrupted(root: &Path) -> anyhow::Result<()> {
    if root.join(FOLDER).join(JOURNAL).exists() {
        bail!("a render of {} was interrupted; run it again to finish it", root.display());
    }
    Ok(())
}

/// Locks `root` against other runs until the result is dropped, and finishes an interrupted one.
pub fn take_over(root: &Path) -> anyhow::Result<Option<File>> {
    // Not every system can lock a folder. There, the staging folder's existence is the only guard.
    let lock = File::open(root).ok();
    if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
        bail!("another gatefold is writing to {}", root.display());
    }
    let staging = Staging {
        root,
        folder: place(root, &RelPath::default().child(FOLDER).child(JOURNAL))
            .map(|_| root.join(FOLDER))?,
    };
    if staging.folder.exists() {
        let help = || {
            format!(
                "cannot finish an interrupted render; to give it up, restore the package and remove {}",
                staging.folder.display()
            )
        };
        staging.resume().with_context(help)?;
    }
    Ok(lock)
}

pub fn commit(transaction: &Transaction) -> anyhow::Result<()> {
    let root = &transaction.root;
    let is_new = !root.exists();
    let staging = Staging { root, folder: root.join(FOLDER) };
    fs::create_dir_all(root)?;
    fs::create_dir(&staging.folder)?;
    let result = staging.prepare(transaction).and_then(|steps| {
        let result = staging.apply(&steps);
        if result.is_err() {
            staging.undo(&steps);
        }
        result.map(|()| steps)
    });
    if result.is_ok() || !staging.folder.join(JOURNAL).exists() {
        staging.clear()?;
    }
    if result.is_err() && is_new {
        let _ = fs::remove_dir(root);
    }
    result.map(|steps| staging.remove_empty_folders(steps.iter().filter(|step| step.remove)))
}

struct Staging<'r> {
    root: &'r Path,
    folder: PathBuf,
}

impl Staging<'_> {
    fn new_file(&self, step: usize) -> PathBuf {
        self.folder.join(format!("{step}.new"))
    }

    fn old_file(&self, step: usize) -> PathBuf {
        self.folder.join(format!("{step}.old"))
    }

    fn prepare(&self, transaction: &Transaction) -> anyhow::Result<Vec<Step>> {
        let step = |path: &RelPath, remove| {
            Ok(Step { path: path.clone(), remove, old: fingerprint(&place(self.root, path)?)? })
        };
        let writes = transaction.writes.keys().map(|path| step(path, false));
        let mut steps = writes
            .chain(transaction.removals.iter().map(|path| step(path, true)))
            .collect::<anyhow::Result<Vec<_>>>()?;
        steps.sort_by_key(|step| (step.remove, step.old.is_some()));
        for (index, step) in steps.iter().enumerate() {
            if let Some(write) = transaction.writes.get(&step.path) {
                write.save(&self.new_file(index)).with_context(|| step.path.to_string())?;
            }
        }
        let (journal, draft) = (Journal::V1 { steps }, self.folder.join("draft"));
        fs::write(&draft, serde_json::to_vec(&journal)?)?;
        fs::rename(&draft, self.folder.join(JOURNAL))?;
        let Journal::V1 { steps } = journal;
        Ok(steps)
    }

    fn is_pending(&self, index: usize, step: &Step) -> bool {
        if step.remove {
            exists(&self.root.join(step.path.as_str()))
        } else {
            exists(&self.new_file(index))
        }
    }

    fn apply(&self, steps: &[Step]) -> anyhow::Result<()> {
        for (index, step) in
            steps.iter().enumerate().filter(|(index, step)| self.is_pending(*index, step))
        {
            let (path, old) = (place(self.root, &step.path)?, self.old_file(index));
            let done = match (step.remove, step.old) {
                (true, _) => fs::rename(&path, old),
                (false, Some(_)) => {
                    keep_copy(&path, &old).and_then(|()| fs::rename(self.new_file(index), &path))
                }
                (false, None) => fs::create_dir_all(self.root.join(step.path.parent().as_str()))
                    .and_then(|()| fs::rename(self.new_file(index), &path)),
            };
            done.with_context(|| step.path.to_string())?;
        }
        Ok(())
    }

    /// Each step becomes pending again, so a failure or a kill here still leaves a valid journal.
    fn undo(&self, steps: &[Step]) {
        let done =
            steps.iter().enumerate().rev().filter(|(index, step)| !self.is_pending(*index, step));
        let undone = done.into_iter().try_for_each(|(index, step)| {
            let path = self.root.join(step.path.as_str());
            match (step.remove, step.old) {
                (true, _) => fs::rename(self.old_file(index), path),
                (false, Some(_)) => keep_copy(&path, &self.new_file(index))
                    .and_then(|()| fs::rename(self.old_file(index), path)),
                (false, None) => fs::rename(path, self.new_file(index)),
            }
        });
        if undone.is_ok() {
            let _ = fs::remove_file(self.folder.join(JOURNAL));
            self.remove_empty_folders(steps.iter().filter(|step| step.old.is_none()));
        }
    }

    fn resume(&self) -> anyhow::Result<()> {
        // Without a journal, the run had not yet touched the package.
        let Ok(text) = fs::read(self.folder.join(JOURNAL)) else { return Ok(self.clear()?) };
        let Journal::V1 { steps } = serde_json::from_slice(&text)?;
        for (index, step) in steps.iter().enumerate() {
            let (is_pending, now) =
                (self.is_pending(index, step), fingerprint(&place(self.root, &step.path)?)?);
            // A file that had arrived and is gone again may have been an object's only other copy.
            let has_changed =
                if is_pending { now != step.old } else { !step.remove && now.is_none() };
            if has_changed {
                bail!("{} has changed since", step.path);
            }
        }
        self.apply(&steps)?;
        self.clear()?;
        self.remove_empty_folders(steps.iter().filter(|step| step.remove));
        Ok(())
    }

    /// The journal goes first: with its files half gone it would mislead.
    fn clear(&self) -> io::Result<()> {
        let _ = fs::remove_file(self.folder.join(JOURNAL));
        fs::remove_dir_all(&self.folder)
    }

    fn remove_empty_folders<'s>(&self, steps: impl Iterator<Item = &'s Step>) {
        let folders: BTreeSet<_> = steps.flat_map(|step| step.path.ancestors()).collect();
        for folder in folders.iter().rev() {
            // It fails, as it should, for a folder that still holds anything.
            let _ = fs::remove_dir(self.root.join(folder.as_str()));
        }
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A link needs no room on a full disk, but not every file system has them.
fn keep_copy(file: &Path, copy: &Path) -> io::Result<()> {
    let _ = fs::remove_file(copy);
    fs::hard_link(file, copy).or_else(|_| fs::copy(file, copy).map(drop))
}
