//! What a transaction would change, file by file.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use super::Transaction;
use super::access::Access;
use super::write::{Content, Write};
use crate::krm::RelPath;

/// As much of a mode as git keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileMode {
    Plain,
    Executable,
    Link,
}

/// A file before or after. A link's bytes are its target.
#[derive(PartialEq, Eq)]
pub struct Version {
    pub path: String,
    pub bytes: Vec<u8>,
    pub mode: FileMode,
}

impl Transaction {
    /// Each file before and after. Paths start from the working directory, where `git apply` runs,
    /// if the folder is below it.
    pub fn differences(&self) -> io::Result<Vec<[Option<Version>; 2]>> {
        let folder = self.root.to_str().and_then(RelPath::new).unwrap_or_default();
        let name = |path| folder.join(path).to_string();
        let old = |path| on_disk(name(path), &self.root.join(path.as_str()));
        let mut removals: BTreeSet<_> = self.removals.keys().collect();
        let mut differences = Vec::new();
        for (path, write) in &self.writes {
            let before = match &write.origin {
                _ if write.old.is_some() => Some(path),
                Some(origin) if removals.remove(origin) => Some(origin),
                _ => None,
            };
            differences.push([before.map(old).transpose()?, Some(written(name(path), write)?)]);
        }
        for path in removals {
            differences.push([Some(old(path)?), None]);
        }
        Ok(differences)
    }
}

fn written(path: String, write: &Write) -> io::Result<Version> {
    match &write.content {
        Content::Bytes(bytes) => {
            Ok(Version { path, bytes: bytes.clone(), mode: mode(write.access) })
        }
        Content::CopyOf(file) => on_disk(path, file),
    }
}

fn on_disk(path: String, file: &Path) -> io::Result<Version> {
    if file.is_symlink() {
        let bytes = fs::read_link(file)?.into_os_string().into_encoded_bytes();
        return Ok(Version { path, bytes, mode: FileMode::Link });
    }
    Ok(Version { path, bytes: fs::read(file)?, mode: mode(Access::of(file)) })
}

fn mode(access: Access) -> FileMode {
    if access.mode.is_some_and(|mode| mode & 0o100 != 0) {
        FileMode::Executable
    } else {
        FileMode::Plain
    }
}
