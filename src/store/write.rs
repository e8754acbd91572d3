//! One file to be written.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::access::Access;
use super::disk;
use crate::krm::write::File;
use crate::krm::{Input, RelPath};

pub enum Content {
    Bytes(Vec<u8>),
    /// A file that may be too large to hold, or a symbolic link, which is copied as a link.
    CopyOf(PathBuf),
}

pub struct Write {
    pub content: Content,
    pub access: Access,
    /// The file of the source that this one continues.
    pub origin: Option<RelPath>,
    /// The checksum of what it replaces, as that was read.
    pub old: Option<u32>,
}

impl Write {
    /// `source` is where the input's files are, if they are on disk. A new file belongs to whoever
    /// owns that folder, so that a run as root leaves nothing that the user cannot edit.
    pub fn new(content: Content, origin: Option<RelPath>, source: Option<&Path>) -> Self {
        let access = match source.zip(origin.as_ref()).map(|(root, file)| root.join(file.as_str()))
        {
            Some(model) if model.is_file() && !model.is_symlink() => Access::of(&model),
            _ => Access { mode: None, ..source.map(Access::of).unwrap_or_default() },
        };
        Self { content, access, origin, old: None }
    }

    pub fn of(file: &File, input: &Input, source: Option<&Path>) -> Self {
        let origin = file.origin.and_then(|index| input.sources[index].path.clone());
        Self::new(Content::Bytes(file.encoding.encode(file.text.clone())), origin, source)
    }

    pub fn fingerprint(&self) -> io::Result<Option<u32>> {
        match &self.content {
            Content::Bytes(bytes) => Ok(Some(crc32fast::hash(bytes))),
            Content::CopyOf(path) => disk::fingerprint(path),
        }
    }

    pub fn save(&self, to: &Path) -> io::Result<()> {
        match &self.content {
            Content::Bytes(bytes) => fs::write(to, bytes)?,
            #[cfg(unix)]
            Content::CopyOf(link) if link.is_symlink() => {
                std::os::unix::fs::symlink(fs::read_link(link)?, to)?
            }
            Content::CopyOf(file) => drop(fs::copy(file, to)?),
        }
        self.access.give_to(to)
    }

    /// Whether the file at `path` is this already.
    pub fn is_at(&self, path: &Path) -> bool {
        let holds = |bytes: &[u8]| {
            !path.is_symlink()
                && fs::read(path).is_ok_and(|old| old == bytes)
                && self.access.mode.is_none_or(|mode| Access::of(path).mode == Some(mode))
        };
        match &self.content {
            Content::Bytes(bytes) => holds(bytes),
            Content::CopyOf(link) if link.is_symlink() => {
                fs::read_link(link).ok() == fs::read_link(path).ok()
            }
            Content::CopyOf(file) => path.exists() && fs::read(file).is_ok_and(|new| holds(&new)),
        }
    }
}
