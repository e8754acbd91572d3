//! Makes many file changes one. Every new file is first written to a staging folder; a journal then
//! commits to the change; the rest is renames. A failure undoes them, and after a kill the next run
//! finishes them. New files appear before old ones go, so no object is ever missing.
//!
//! Against a power failure it waits for the disk three times: for the staged files before the journal
//! counts, for the journal before the first rename, and for the renames before the old files go.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, bail};

use super::disk::{STAGING, fingerprint, flush, flush_names, place, remove_if_hollow};
use super::journal::{Journal, JournalStep, Stored};
use crate::krm::RelPath;

const JOURNAL: &str = "journal";

pub fn refuse_if_interrupted(root: &Path) -> anyhow::Result<()> {
    if root.join(STAGING).join(JOURNAL).exists() {
        bail!("a render of {} was interrupted; run it again to finish it", root.display());
    }
    Ok(())
}

/// How far a step has come, judged by the content of its file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Pending,
    Done,
    /// It was done, and someone has put the old file back.
    Reverted,
}

pub struct Staging<'r> {
    root: &'r Path,
    pub folder: PathBuf,
}

impl<'r> Staging<'r> {
    pub fn at(root: &'r Path) -> anyhow::Result<Self> {
        place(root, &RelPath::default().child(STAGING).child(JOURNAL))?;
        Ok(Self { root, folder: root.join(STAGING) })
    }

    fn new_file(&self, step: usize) -> PathBuf {
        self.folder.join(format!("{step}.new"))
    }

    fn old_file(&self, step: usize) -> PathBuf {
        self.folder.join(format!("{step}.old"))
    }

    /// `save` writes the new content of a path to the file that it is given.
    pub fn commit(
        &self,
        journal: Journal,
        save: impl Fn(&RelPath, &Path) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        fs::create_dir(&self.folder)?;
        let result = self.prepare(journal, save).and_then(|journal| {
            let mut states = vec![State::Pending; journal.steps.len()];
            let result = self.apply(&journal, &mut states);
            if result.is_err() {
                // If this fails too, the journal stays, and the next run takes it from there.
                let _ = self.undo(&journal, &states);
            }
            result
        });
        if self.folder.exists() && !self.folder.join(JOURNAL).exists() {
            self.clear()?;
        }
        result
    }

    fn prepare(
        &self,
        mut journal: Journal,
        save: impl Fn(&RelPath, &Path) -> io::Result<()>,
    ) -> anyhow::Result<Journal> {
        for (index, step) in journal.steps.iter_mut().enumerate().filter(|(_, step)| !step.remove) {
            save(&step.path, &self.new_file(index)).with_context(|| step.path.to_string())?;
            step.new = fingerprint(&self.new_file(index))?;
        }
        let (stored, draft) = (Stored::V1(journal), self.folder.join("draft"));
        fs::write(&draft, serde_json::to_vec(&stored)?)?;
        let Stored::V1(journal) = stored;
        let staged = (0..journal.steps.len()).map(|index| self.new_file(index));
        flush(self.root, staged.chain([draft.clone()]))?;
        fs::rename(&draft, self.folder.join(JOURNAL))?;
        Ok(journal)
    }

    fn apply(&self, journal: &Journal, states: &mut [State]) -> anyhow::Result<()> {
        flush_names(&self.folder)?;
        for (index, step) in journal.steps.iter().enumerate() {
            if states[index] != State::Pending {
                continue;
            }
            let (path, old) = (place(self.root, &step.path)?, self.old_file(index));
            let is_untouched = |file: &Path| match fingerprint(file) {
                Ok(now) if now != step.old => {
                    bail!("{} was saved after gatefold read it; run this again", step.path)
                }
                now => now.map(drop).with_context(|| step.path.to_string()),
            };
            is_untouched(&path)?;
            let done = match (step.remove, step.old) {
                (true, _) => fs::rename(&path, &old),
                (false, Some(_)) => {
                    keep_copy(&path, &old).and_then(|()| fs::rename(self.new_file(index), &path))
                }
                (false, None) => self
                    .make_room(journal, &step.path)
                    .and_then(|()| fs::rename(self.new_file(index), &path)),
            };
            done.with_context(|| step.path.to_string())?;
            states[index] = State::Done;
            // Out of the editor's reach now, so this look cannot be overtaken.
            is_untouched(&old)?;
        }
        self.flush_package(journal)?;
        self.clear()?;
        self.remove_empty_folders(journal.steps.iter().filter(|step| step.remove));
        Ok(())
    }

    fn flush_package(&self, journal: &Journal) -> io::Result<()> {
        flush(self.root, journal.steps.iter().map(|step| self.root.join(step.path.as_str())))
    }

    fn make_room(&self, journal: &Journal, file: &RelPath) -> io::Result<()> {
        for folder in file.ancestors().rev() {
            let path = self.root.join(folder.as_str());
            if !path.is_dir() {
                fs::create_dir(&path)?;
                journal.folders.get(&folder).map_or(Ok(()), |access| access.give_to(&path))?;
            }
        }
        remove_if_hollow(&self.root.join(file.as_str()))
    }

    /// Each step becomes pending again, so a failure or a kill here still leaves a valid journal.
    fn undo(&self, journal: &Journal, states: &[State]) -> io::Result<()> {
        let steps = journal.steps.iter().enumerate().rev();
        for (index, step) in steps.filter(|(index, _)| states[*index] == State::Done) {
            let path = self.root.join(step.path.as_str());
            match (step.remove, step.old) {
                // Whoever deleted it before we could has left us nothing to put back.
                (true, _) if self.old_file(index).symlink_metadata().is_err() => {}
                (true, _) => {
                    self.make_room(journal, &step.path)?;
                    fs::rename(self.old_file(index), path)?;
                }
                (false, Some(_)) => {
                    keep_copy(&path, &self.new_file(index))?;
                    fs::rename(self.old_file(index), path)?;
                }
                (false, None) => fs::rename(path, self.new_file(index))?,
            }
        }
        self.flush_package(journal)?;
        self.clear()?;
        self.remove_empty_folders(journal.steps.iter().filter(|step| step.old.is_none()));
        Ok(())
    }

    /// Finishes an interrupted change. If part of it has been reverted, as by `git checkout .`, the
    /// new content of that part is gone, so the rest is undone too.
    pub fn resume(&self) -> anyhow::Result<()> {
        // Without a journal, the run had not yet touched the package.
        let Ok(text) = fs::read(self.folder.join(JOURNAL)) else { return Ok(self.clear()?) };
        let Stored::V1(journal) = serde_json::from_slice(&text)?;
        let steps = journal.steps.iter().enumerate();
        let states = steps.map(|(index, step)| self.state(index, step));
        let mut states = states.collect::<anyhow::Result<Vec<_>>>()?;
        let Some(reverted) = states.iter().position(|state| *state == State::Reverted) else {
            return self.apply(&journal, &mut states);
        };
        // A file that cannot be told from the user's own work must not be taken away.
        if journal.steps.iter().any(|step| !step.remove && step.new.is_none()) {
            bail!("{} has changed since", journal.steps[reverted].path);
        }
        Ok(self.undo(&journal, &states)?)
    }

    fn state(&self, index: usize, step: &JournalStep) -> anyhow::Result<State> {
        let now = fingerprint(&place(self.root, &step.path)?)?;
        let is_staged = self.new_file(index).symlink_metadata().is_ok();
        Ok(match (step.remove, is_staged) {
            (true, _) if now.is_none() => State::Done,
            (true, _) | (false, true) if now == step.old => State::Pending,
            (false, false) if now.is_some() && now == step.new => State::Done,
            (false, false) if now == step.old => State::Reverted,
            (false, false) if now.is_some() && step.new.is_none() => State::Done,
            _ => bail!("{} has changed since", step.path),
        })
    }

    /// The journal goes first: with its files half gone it would mislead.
    fn clear(&self) -> io::Result<()> {
        let _ = fs::remove_file(self.folder.join(JOURNAL));
        fs::remove_dir_all(&self.folder)
    }

    fn remove_empty_folders<'s>(&self, steps: impl Iterator<Item = &'s JournalStep>) {
        let folders: BTreeSet<_> = steps.flat_map(|step| step.path.ancestors()).collect();
        for folder in folders.iter().rev() {
            // It fails, as it should, for a folder that still holds anything.
            let _ = fs::remove_dir(self.root.join(folder.as_str()));
        }
    }
}

/// A link needs no room on a full disk, but not every file system has them.
fn keep_copy(file: &Path, copy: &Path) -> io::Result<()> {
    let _ = fs::remove_file(copy);
    fs::hard_link(file, copy).or_else(|_| fs::copy(file, copy).map(drop))
}
