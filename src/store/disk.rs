//! Looks at what is on disk before anything is written there, and waits for what has been.

use std::fs::{self, File};
use std::io::ErrorKind::{InvalidInput, NotADirectory, NotFound, Unsupported};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::krm::RelPath;

pub const MANIFEST: &str = ".gatefold-output";
pub const STAGING: &str = ".gatefold-journal";

/// Whether this is our own bookkeeping, and no part of a package.
pub fn is_own_file(path: &RelPath) -> bool {
    [STAGING, MANIFEST].contains(&path.file_name())
}

/// Where `path` is below `root`, unless a symbolic link stands on the way to it.
pub fn place(root: &Path, path: &RelPath) -> anyhow::Result<PathBuf> {
    if path.is_root() || path.as_str().split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
        bail!("refusing to write to {path}");
    }
    let mut folders = path.ancestors().map(|folder| root.join(folder.as_str()));
    if let Some(link) = folders.find(|folder| folder.is_symlink()) {
        bail!("{} is a symbolic link, and gatefold does not write through one", link.display());
    }
    Ok(root.join(path.as_str()))
}

/// Fails if a file stands where `path` needs a folder, or a folder that stays stands at `path`.
pub fn check_room(
    root: &Path,
    path: &RelPath,
    is_removed: &dyn Fn(&RelPath) -> bool,
) -> anyhow::Result<()> {
    let place = place(root, path)?;
    let mut above = path.ancestors().map(|folder| root.join(folder.as_str()));
    if let Some(file) = above.find(|folder| folder.exists() && !folder.is_dir()) {
        bail!("{} is in the way: it must be a folder", file.display());
    }
    if is_folder(&place) && !is_emptied(root, path, is_removed)? {
        bail!("{} is in the way: it must be a file", place.display());
    }
    Ok(())
}

fn is_emptied(
    root: &Path,
    folder: &RelPath,
    is_removed: &dyn Fn(&RelPath) -> bool,
) -> io::Result<bool> {
    for entry in fs::read_dir(root.join(folder.as_str()))? {
        let entry = entry?;
        let goes = match entry.file_name().to_str().and_then(|name| folder.resolve(name)) {
            Some(path) if entry.file_type()?.is_dir() => is_emptied(root, &path, is_removed)?,
            Some(path) => is_removed(&path),
            None => false,
        };
        if !goes {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Removes `path` if it is a folder with only folders in it, and fails if it has a file.
pub fn remove_if_hollow(path: &Path) -> io::Result<()> {
    if is_folder(path) {
        fs::read_dir(path)?.try_for_each(|entry| remove_if_hollow(&entry?.path()))?;
        fs::remove_dir(path)?;
    }
    Ok(())
}

/// A checksum of a file's content or a link's target; `None` if there is neither.
pub fn fingerprint(path: &Path) -> io::Result<Option<u32>> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
        Ok(found) if found.is_dir() => return Ok(None),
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

/// Waits until `files`, and the names that they have in their folders, are on the disk. They are
/// all on the file system of `folder`.
pub fn flush(folder: &Path, files: impl Iterator<Item = PathBuf>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    match nix::unistd::syncfs(File::open(folder)?) {
        // A sandbox may not have the one call that does it for all.
        Err(nix::Error::ENOSYS | nix::Error::EPERM | nix::Error::EINVAL) => {}
        result => return Ok(result?),
    }
    let mut folders = std::collections::BTreeSet::from([folder.to_owned()]);
    for file in files {
        if file.is_file() && !file.is_symlink() {
            // Windows flushes only what is open for writing.
            File::options().read(true).write(cfg!(windows)).open(&file)?.sync_all()?;
        }
        let above = file.ancestors().skip(1).take_while(|above| above.starts_with(folder));
        folders.extend(above.filter(|above| above.is_dir()).map(Path::to_owned));
    }
    folders.iter().try_for_each(|folder| flush_names(folder))
}

/// Waits until the names in a folder are on the disk, where the file system can be asked to.
pub fn flush_names(folder: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        result => result,
    }
}
