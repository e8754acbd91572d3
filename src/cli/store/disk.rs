//! Looks at what is on disk before anything is written there.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::krm::RelPath;

/// Where `path` is below `root`, unless a symbolic link or a file stands on the way to it.
pub fn place(root: &Path, path: &RelPath) -> anyhow::Result<PathBuf> {
    if path.is_root() || path.as_str().split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
        bail!("refusing to write to {path}");
    }
    for folder in path.ancestors().map(|folder| root.join(folder.as_str())) {
        match folder.symlink_metadata() {
            Ok(found) if found.is_symlink() => bail!(
                "{} is a symbolic link, and gatefold does not write through one",
                folder.display()
            ),
            Ok(found) if !found.is_dir() => {
                bail!("{} is in the way: it must be a folder", folder.display())
            }
            _ => {}
        }
    }
    Ok(root.join(path.as_str()))
}

/// A checksum of a file's content or a link's target; `None` if there is neither.
pub fn fingerprint(path: &Path) -> io::Result<Option<u32>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(found) if found.is_symlink() => {
            return Ok(Some(crc32fast::hash(fs::read_link(path)?.as_os_str().as_encoded_bytes())));
        }
        Ok(found) if !found.is_file() => {
            return Err(io::Error::other(format!("{} is not a file", path.display())));
        }
        found => found?,
    };
    let (mut reader, mut hasher) = (BufReader::new(File::open(path)?), crc32fast::Hasher::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(Some(hasher.finalize()))
}
