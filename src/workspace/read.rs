//! Bytes from files and from standard input, and the names that messages give them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::krm::RelPath;
use crate::yaml::MAX_INPUT_BYTES;

pub const STDIN: &str = "<stdin>";

/// Where `path` lies inside `folder`, if it does.
pub fn relative(path: &Path, folder: &Path) -> Option<RelPath> {
    let (path, folder) = (fs::canonicalize(path).ok()?, fs::canonicalize(folder).ok()?);
    RelPath::new(&label(path.strip_prefix(folder).ok()?))
}

/// A path as the user gave it, in the form that CI systems expect: no leading `./`.
pub fn label(path: &Path) -> String {
    let path: PathBuf = path.strip_prefix(".").unwrap_or(path).components().collect();
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The label of a file that gatefold found by itself: from the working directory, if it is below.
pub fn label_from_here(path: &Path) -> String {
    relative(path, Path::new(".")).map_or_else(|| label(path), |inside| inside.to_string())
}

pub fn read_stdin() -> anyhow::Result<Vec<u8>> {
    read_limited(io::stdin().lock(), 0).with_context(|| format!("cannot read {STDIN}"))
}

pub fn read_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        read_limited(&file, file.metadata()?.len())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn read_limited(reader: impl Read, expected: u64) -> anyhow::Result<Vec<u8>> {
    let limit = MAX_INPUT_BYTES as u64;
    let mut bytes = Vec::new();
    if expected <= limit {
        bytes.reserve(expected as usize + 1);
        reader.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if expected.max(bytes.len() as u64) > limit {
        bail!("it is larger than {} MiB", limit >> 20);
    }
    Ok(bytes)
}

/// A [`label`] that stands alone, and so is never empty.
pub fn package_name(path: &Path) -> String {
    Some(label(path)).filter(|name| !name.is_empty()).unwrap_or_else(|| ".".to_owned())
}
