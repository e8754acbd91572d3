//! A copy of a package for another program to work on. The original changes in one step, or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use ignore::WalkBuilder;
use tempfile::TempDir;

use super::Transaction;
use super::access::Access;
use super::disk::{check_room, fingerprint};
use super::write::{Content, Write};
use crate::krm::RelPath;

pub struct WorkingCopy {
    original: PathBuf,
    folder: TempDir,
    /// The checksum of each file as it was copied.
    sums: BTreeMap<RelPath, u32>,
}

impl WorkingCopy {
    pub fn of(original: &Path) -> anyhow::Result<Self> {
        let mut copy =
            Self { original: original.to_owned(), folder: TempDir::new()?, sums: BTreeMap::new() };
        for file in files_below(original)? {
            let (from, to) = (original.join(file.as_str()), copy.path().join(file.as_str()));
            fs::create_dir_all(copy.path().join(file.parent().as_str()))?;
            let write = Write {
                content: Content::CopyOf(from),
                access: Access::default(),
                origin: None,
                old: None,
            };
            write.save(&to).with_context(|| format!("cannot copy {file}"))?;
            copy.sums.extend(fingerprint(&to)?.map(|sum| (file, sum)));
        }
        Ok(copy)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("package")
    }

    /// Makes the original what the copy now is. It fails to commit if the original has changed.
    pub fn transaction(&self) -> anyhow::Result<Transaction> {
        let (mut removals, mut writes) = (self.sums.clone(), BTreeMap::new());
        for file in files_below(&self.path())? {
            let (place, old) = (self.path().join(file.as_str()), removals.remove(&file));
            if fingerprint(&place)? != old {
                let write =
                    Write::new(Content::CopyOf(place), Some(file.clone()), Some(&self.original));
                writes.insert(file, Write { old, ..write });
            }
        }
        for file in writes
            .keys()
            .filter(|file| !file.ancestors().any(|above| removals.contains_key(&above)))
        {
            check_room(&self.original, file, &|path| removals.contains_key(path))?;
        }
        let (root, source) = (self.original.clone(), Some(self.original.clone()));
        Ok(Transaction { root, source, writes, removals, edited: Vec::new() })
    }
}

fn files_below(root: &Path) -> anyhow::Result<Vec<RelPath>> {
    let mut walk = WalkBuilder::new(root);
    let mut files = Vec::new();
    for entry in
        walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").build()
    {
        let entry = entry?;
        if entry.depth() > 0
            && entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink())
        {
            let file = entry.path().strip_prefix(root)?.to_str().and_then(RelPath::new);
            files.push(file.with_context(|| {
                format!("{}: this name is not UTF-8; rename it", entry.path().display())
            })?);
        }
    }
    Ok(files)
}
