//! Keeps two runs from writing to one folder.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use same_file::Handle;

use super::staging::Staging;

/// Holds a folder until it is dropped.
pub struct Lock {
    _folder: Option<Handle>,
    /// The folders that were made to have something to lock, innermost first.
    made: Vec<PathBuf>,
}

impl Lock {
    /// Also finishes a run that was interrupted there.
    pub fn take(root: &Path) -> anyhow::Result<Self> {
        let missing = root.ancestors().take_while(|path| *path != Path::new("") && !path.exists());
        let made = missing.map(Path::to_owned).collect();
        fs::create_dir_all(root).with_context(|| format!("cannot write to {}", root.display()))?;
        // Not every system can lock a folder. There, the staging folder's existence is the only guard.
        let folder = File::open(root).and_then(Handle::from_file).ok();
        let attempt = folder.as_ref().map(|folder| folder.as_file().try_lock());
        // A run that fails removes the folder that it made, perhaps just after we opened it.
        if matches!(attempt, Some(Err(TryLockError::WouldBlock)))
            || folder != Handle::from_path(root).ok().filter(|_| folder.is_some())
        {
            bail!("another gatefold is writing to {}", root.display());
        }
        let lock = Self { _folder: folder, made };
        let staging = Staging::at(root)?;
        if staging.folder.exists() {
            staging.resume().with_context(|| {
                format!(
                    "cannot finish an interrupted render; to give it up, restore the package and remove {}",
                    staging.folder.display()
                )
            })?;
        }
        Ok(lock)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // It fails, as it should, once anything was written there.
        let _ = self.made.iter().try_for_each(fs::remove_dir);
    }
}
