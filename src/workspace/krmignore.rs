//! `.krmignore` files, read as kpt reads them.

use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::krm::{RelPath, kptfile};

pub fn read(folder: &Path) -> anyhow::Result<Gitignore> {
    let path = folder.join(".krmignore");
    let failed = || format!("cannot read {}", path.display());
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Gitignore::empty()),
        bytes => bytes.with_context(failed)?,
    };
    let mut builder = GitignoreBuilder::new(".");
    for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
        // Unlike git, kpt lets `tests/*` match at any depth.
        let (bang, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
        let floats =
            pattern.trim_end_matches('/').contains('/') && !pattern.starts_with(['/', '#']);
        let line = if floats { format!("{bang}**/{pattern}") } else { line.to_owned() };
        builder.add_line(None, &line).with_context(failed)?;
    }
    builder.build().with_context(failed)
}

/// Whether a `.krmignore` hides `file`, looking no further up than its own package.
pub fn hides(file: &Path) -> anyhow::Result<bool> {
    for folder in file.ancestors().skip(1) {
        let inside = file.strip_prefix(folder)?;
        if read(folder)?.matched_path_or_any_parents(inside, false).is_ignore() {
            return Ok(true);
        }
        if folder.join(kptfile::FILE_NAME).exists() {
            break;
        }
    }
    Ok(false)
}

/// The same for a file that need not exist yet, in the package at `root`.
pub fn hides_below(root: &Path, file: &RelPath) -> anyhow::Result<bool> {
    let is_package =
        |folder: &RelPath| root.join(folder.as_str()).join(kptfile::FILE_NAME).exists();
    let package = file.ancestors().find(is_package).unwrap_or_default();
    let inside = file.below(package.as_str()).unwrap_or_default();
    Ok(read(&root.join(package.as_str()))?
        .matched_path_or_any_parents(inside.as_str(), false)
        .is_ignore())
}
