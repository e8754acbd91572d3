//! Where a package lies, in words that tell it from another.

use std::fs;
use std::path::Path;

use super::repository::git_root;
use crate::deploy::Origin;
use crate::krm::RelPath;

/// Its repository's remote and its path in there, which every clone has alike; or else its path on
/// this machine. `None` for standard input.
pub fn place(path: &Path) -> Option<String> {
    let real = fs::canonicalize(path).ok().filter(|_| path != Path::new("-"))?;
    let in_repository = git_root(&real).and_then(|root| {
        let config = fs::read_to_string(root.join(".git/config")).ok()?;
        let remote = config.lines().find_map(|line| line.trim().strip_prefix("url = "))?;
        Some(format!("{remote} {}", real.strip_prefix(&root).ok()?.display()))
    });
    Some(in_repository.unwrap_or_else(|| real.display().to_string()))
}

pub fn origin(path: &Path) -> Origin {
    let real = fs::canonicalize(path).ok().filter(|it| it.is_file() || it.is_dir());
    let Some(real) = real.filter(|_| path != Path::new("-")) else { return Origin::Stream };
    let inside = git_root(&real).and_then(|root| {
        let parts: Option<Vec<_>> =
            real.strip_prefix(root).ok()?.iter().map(|it| it.to_str()).collect();
        RelPath::new(&parts?.join("/"))
    });
    inside.map_or(Origin::OnDisk(real), Origin::InRepository)
}
