//! The folder given to `-o`. A manifest there lists what gatefold wrote, which is all that it may
//! later replace or remove.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::Transaction;
use super::disk::{MANIFEST, check_room, fingerprint, place};
use super::write::{Content, Write};
use crate::krm::write::Files;
use crate::krm::{Input, RelPath};

#[derive(Serialize, Deserialize)]
#[serde(tag = "version")]
enum Manifest {
    /// Each file and its CRC-32.
    #[serde(rename = "1")]
    V1 { files: BTreeMap<RelPath, u32> },
}

pub struct OutputFolder {
    root: PathBuf,
    ours: BTreeMap<RelPath, u32>,
}

impl OutputFolder {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let path = root.join(MANIFEST);
        let failed = || format!("cannot read {}", path.display());
        let Manifest::V1 { files } = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Manifest::V1 { files: BTreeMap::new() }
            }
            bytes => serde_json::from_slice(&bytes.with_context(failed)?).with_context(failed)?,
        };
        Ok(Self { root: root.to_owned(), ours: files })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn written_earlier(&self, file: &RelPath) -> Option<PathBuf> {
        Some(self.root.join(file.as_str()))
            .filter(|path| self.ours.contains_key(file) && path.is_file() && !path.is_symlink())
    }

    /// Makes the folder hold the rendered package. `source` is where the input is on disk.
    pub fn transaction(
        &self,
        files: &Files,
        input: &Input,
        source: Option<&Path>,
    ) -> anyhow::Result<Transaction> {
        let wanted = whole_package(files, input, source);
        let removals = self.stale(&wanted)?;
        let (mut writes, mut ours, mut edited) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (path, mut write) in wanted {
            let place = self.root.join(path.as_str());
            // Below a stale file that gives way to a folder, there is nothing to look at.
            if !path.ancestors().any(|above| removals.contains_key(&above)) {
                check_room(&self.root, &path, &|path| removals.contains_key(path))?;
                write.old = fingerprint(&place)?;
            }
            let is_foreign = write.old.is_some() && !self.ours.contains_key(&path);
            let is_current = write.old.is_some() && write.is_at(&place);
            if is_foreign && !is_current {
                bail!(
                    "{} is in the way, and gatefold did not write it; remove it or choose another folder",
                    place.display()
                );
            }
            if !is_foreign {
                let sum = write.fingerprint().with_context(|| format!("cannot read {path}"))?;
                ours.extend(sum.map(|sum| (path.clone(), sum)));
            }
            if !is_current {
                if write.old.is_some_and(|now| self.ours.get(&path) != Some(&now)) {
                    edited.push(path.clone());
                }
                writes.insert(path, write);
            }
        }
        if ours != self.ours {
            let text = serde_json::to_string_pretty(&Manifest::V1 { files: ours })? + "\n";
            let manifest = Write {
                old: fingerprint(&self.root.join(MANIFEST))?,
                ..Write::new(Content::Bytes(text.into_bytes()), None, source)
            };
            writes.insert(RelPath::default().child(MANIFEST), manifest);
        }
        let (root, source) = (self.root.clone(), source.map(Path::to_owned));
        Ok(Transaction { root, source, writes, removals, edited })
    }

    /// What we wrote earlier that is no longer part of the output.
    fn stale(&self, wanted: &BTreeMap<RelPath, Write>) -> anyhow::Result<BTreeMap<RelPath, u32>> {
        let mut stale = BTreeMap::new();
        for (path, &written) in self.ours.iter().filter(|(path, _)| !wanted.contains_key(path)) {
            let place = place(&self.root, path)?;
            match fingerprint(&place)? {
                Some(now) if now == written => drop(stale.insert(path.clone(), now)),
                Some(_) => bail!(
                    "{} is no longer part of the output, but was edited; move or remove it",
                    place.display()
                ),
                None => {}
            }
        }
        Ok(stale)
    }
}

fn whole_package(files: &Files, input: &Input, root: Option<&Path>) -> BTreeMap<RelPath, Write> {
    let others = input
        .other_files
        .iter()
        .chain(&input.links)
        .filter_map(|path| Some((path.clone(), Content::CopyOf(root?.join(path.as_str())))));
    let unchanged = input.sources.iter().filter_map(|source| {
        let path = source.path.clone().filter(|path| !files.replaced.contains(path))?;
        Some((path, Content::Bytes(source.bytes())))
    });
    let copies = others.chain(unchanged).map(|(path, content)| {
        (files.carried.get(&path).unwrap_or(&path).clone(), Write::new(content, Some(path), root))
    });
    let written =
        files.written.iter().map(|(path, file)| (path.clone(), Write::of(file, input, root)));
    copies.chain(written).collect()
}
