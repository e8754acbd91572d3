//! The folder given to `-o`. A manifest there lists what gatefold wrote, which is all that it may
//! later replace or remove.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::disk::{fingerprint, place};
use super::transaction::{Content, Transaction, Write};
use crate::krm::write::{File, Files};
use crate::krm::{Input, RelPath};

pub const MANIFEST: &str = ".gatefold-output";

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

    pub fn written_earlier(&self, file: &RelPath) -> Option<PathBuf> {
        Some(self.root.join(file.as_str()))
            .filter(|path| self.ours.contains_key(file) && path.is_file() && !path.is_symlink())
    }

    /// Makes the folder hold the rendered package. `source` is where the input is on disk.
    pub fn transaction(
        &self,
        files: Files,
        input: &Input,
        source: Option<&Path>,
    ) -> anyhow::Result<Transaction> {
        let wanted = whole_package(files, input, source);
        let mut removals = BTreeSet::new();
        for (path, written) in self.ours.iter().filter(|(path, _)| !wanted.contains_key(path)) {
            let place = place(&self.root, path)?;
            match fingerprint(&place)? {
                Some(now) if now == *written => drop(removals.insert(path.clone())),
                Some(_) => bail!(
                    "{} is no longer part of the output, but was edited; move or remove it",
                    place.display()
                ),
                None => {}
            }
        }
        let (mut writes, mut ours, mut edited) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (path, write) in wanted {
            let place = place(&self.root, &path)?;
            let is_foreign = !self.ours.contains_key(&path) && place.symlink_metadata().is_ok();
            let is_current = write.is_at(&place);
            if is_foreign && !is_current {
                bail!(
                    "{} is in the way, and gatefold did not write it; remove it or choose another folder",
                    place.display()
                );
            }
            if !is_foreign {
                ours.extend(
                    write
                        .fingerprint()
                        .with_context(|| format!("cannot read {path}"))?
                        .map(|sum| (path.clone(), sum)),
                );
            }
            if !is_current {
                if fingerprint(&place)?.is_some_and(|now| self.ours.get(&path) != Some(&now)) {
                    edited.push(path.clone());
                }
                writes.insert(path, write);
            }
        }
        if ours != self.ours {
            let text = serde_json::to_string_pretty(&Manifest::V1 { files: ours })? + "\n";
            let manifest = Write {
                content: Content::Bytes(text.into_bytes()),
                permissions: None,
                origin: None,
            };
            writes.insert(RelPath::default().child(MANIFEST), manifest);
        }
        Ok(Transaction { root: self.root.clone(), writes, removals, edited })
    }
}

fn whole_package(mut files: Files, input: &Input, root: Option<&Path>) -> BTreeMap<RelPath, Write> {
    for (index, source) in input.sources.iter().enumerate() {
        if let Some(path) = source.path.clone().filter(|path| !files.replaced.contains(path)) {
            let unchanged = File {
                text: source.tree.text().to_owned(),
                encoding: source.encoding,
                origin: Some(index),
            };
            files.written.entry(path).or_insert(unchanged);
        }
    }
    let texts = files
        .written
        .into_iter()
        .map(|(path, file)| (path, Write { origin: None, ..Write::of(file, input, root) }));
    let others = input.other_files.iter().chain(&input.links).filter_map(|path| {
        let content = Content::CopyOf(root?.join(path.as_str()));
        Some((path.clone(), Write { content, permissions: None, origin: None }))
    });
    others.chain(texts).collect()
}
