//! The files that one run writes and removes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::{disk, journal};
use crate::krm::write::{File, Files};
use crate::krm::{Input, RelPath};
use crate::report::diff;
use crate::yaml::Encoding;

pub enum Content {
    Bytes(Vec<u8>),
    /// A file that may be too large to hold, or a symbolic link, which is copied as a link.
    CopyOf(PathBuf),
}

pub struct Write {
    pub content: Content,
    pub permissions: Option<Permissions>,
    /// The file that this one continues, for the diff.
    pub origin: Option<RelPath>,
}

impl Write {
    /// `root` is where the input's files are, if they are on disk.
    pub fn of(file: File, input: &Input, root: Option<&Path>) -> Self {
        let origin = file.origin.and_then(|source| input.sources[source].path.clone());
        let metadata = root
            .zip(origin.as_ref())
            .and_then(|(root, origin)| fs::metadata(root.join(origin.as_str())).ok());
        let content = Content::Bytes(file.encoding.encode(file.text));
        Self { content, permissions: metadata.map(|metadata| metadata.permissions()), origin }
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
        self.permissions.clone().map_or(Ok(()), |permissions| fs::set_permissions(to, permissions))
    }

    /// Whether the file at `path` is this already.
    pub fn is_at(&self, path: &Path) -> bool {
        let mode =
            |path: &Path| fs::symlink_metadata(path).ok().map(|metadata| metadata.permissions());
        match &self.content {
            Content::Bytes(bytes) => {
                !path.is_symlink()
                    && fs::read(path).is_ok_and(|old| old == *bytes)
                    && (self.permissions.is_none() || self.permissions == mode(path))
            }
            Content::CopyOf(link) if link.is_symlink() => {
                fs::read_link(link).ok() == fs::read_link(path).ok()
            }
            Content::CopyOf(file) => {
                mode(file) == mode(path)
                    && fs::read(path).is_ok_and(|old| fs::read(file).is_ok_and(|new| old == new))
            }
        }
    }
}

pub struct Transaction {
    pub(super) root: PathBuf,
    pub(super) writes: BTreeMap<RelPath, Write>,
    pub(super) removals: BTreeSet<RelPath>,
    /// Files of our own that it overwrites although the user has changed them.
    pub edited: Vec<RelPath>,
}

impl Transaction {
    pub fn in_place(root: &Path, files: Files, input: &Input) -> anyhow::Result<Self> {
        let removals = files.removed().cloned().collect();
        let mut writes = BTreeMap::new();
        for (path, file) in files.written {
            let (write, place) = (Write::of(file, input, Some(root)), disk::place(root, &path)?);
            if !files.replaced.contains(&path) && place.symlink_metadata().is_ok() {
                bail!(
                    "{} is in the way, and gatefold cannot read it as what belongs there",
                    place.display()
                );
            }
            if !write.is_at(&place) {
                writes.insert(path, write);
            }
        }
        Ok(Self { root: root.to_owned(), writes, removals, edited: Vec::new() })
    }

    /// How many files it writes, and how many it removes.
    pub fn counts(&self) -> (usize, usize) {
        (self.writes.keys().filter(|path| !super::is_own_file(path)).count(), self.removals.len())
    }

    pub fn commit(self) -> anyhow::Result<()> {
        if self.writes.is_empty() && self.removals.is_empty() {
            return Ok(());
        }
        journal::commit(&self).with_context(|| format!("cannot write to {}", self.root.display()))
    }

    pub fn diff(&self) -> String {
        let read = |path: &Path| {
            fs::read(path).ok().filter(|_| !path.is_symlink()).map(|bytes| as_text(&bytes))
        };
        let old = |path: &RelPath| read(&self.root.join(path.as_str()));
        // As seen from the working directory, where `git apply` runs, if the folder is below it.
        let folder = self.root.to_str().and_then(RelPath::new).unwrap_or_default();
        let file = |old: Option<(&RelPath, String)>, new: Option<(&RelPath, String)>| {
            let [old, new] =
                [old, new].map(|side| side.map(|(path, text)| (folder.join(path), text)));
            let [old, new] = [&old, &new]
                .map(|side| side.as_ref().map(|(path, text)| (path.as_str(), text.as_str())));
            diff::file(old, new)
        };
        let mut removals = self.removals.clone();
        let mut out = String::new();
        for (path, write) in self.writes.iter().filter(|(path, _)| !super::is_own_file(path)) {
            let new = match &write.content {
                Content::Bytes(bytes) => as_text(bytes),
                Content::CopyOf(file) => read(file).unwrap_or_default(),
            };
            let from = write
                .origin
                .as_ref()
                .filter(|origin| old(path).is_none() && removals.remove(origin))
                .unwrap_or(path);
            out += &file(old(from).map(|text| (from, text)), Some((path, new)));
        }
        for path in &removals {
            out += &file(old(path).map(|text| (path, text)), None);
        }
        out
    }
}

fn as_text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap_or_else(|error| {
        match Encoding::decode(error.into_bytes()) {
            Ok((_, text)) => text,
            Err(_) => format!("binary, checksum {:08x}\n", crc32fast::hash(bytes)),
        }
    })
}
