//! The mode and the owner that a new file or folder takes over from the one that it continues.

use std::fs::{self, Permissions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    /// `None` leaves it to the umask.
    pub mode: Option<u32>,
    /// The user and the group.
    pub owner: Option<(u32, u32)>,
}

impl Access {
    /// Empty if `path` cannot be looked at.
    pub fn of(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(found) = fs::metadata(path) {
            return Self {
                mode: Some(found.mode() & 0o7777),
                owner: Some((found.uid(), found.gid())),
            };
        }
        Self::default()
    }

    /// For a folder that we must go on writing to.
    pub fn writable(self) -> Self {
        Self { mode: self.mode.map(|mode| mode | 0o700), ..self }
    }

    pub fn give_to(self, path: &Path) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::lchown;
            if let Some((user, group)) = self.owner {
                // Only root may give a file away. Anyone else keeps at most the group.
                let _ = lchown(path, Some(user), Some(group))
                    .or_else(|_| lchown(path, None, Some(group)));
            }
            if let Some(mode) = self.mode {
                fs::set_permissions(path, Permissions::from_mode(mode))?;
            }
        }
        Ok(())
    }
}
