//! Reads a package from a folder. Symbolic links are noted, never followed.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, bail};
use ignore::gitignore::Gitignore;

use super::manifest_file::{self, has_manifest_name};
use super::read::label;
use super::{krmignore, own_output};
use crate::krm::{Form, Input, RelPath, Visibility, kptfile};
use crate::store;
use crate::yaml::MAX_INPUT_BYTES;

/// What a folder inherits from those above it.
#[derive(Clone)]
struct Scope {
    /// The nearest package's `.krmignore`, and that package's folder.
    ignore: Rc<(Gitignore, RelPath)>,
    visibility: Visibility,
}

impl Scope {
    fn of_package(root: &Path, folder: &RelPath) -> anyhow::Result<Self> {
        let ignore = Rc::new((krmignore::read(&root.join(folder.as_str()))?, folder.clone()));
        Ok(Self { ignore, visibility: Visibility::Visible })
    }

    fn visibility_of(&self, path: &RelPath, is_folder: bool) -> Visibility {
        let (patterns, package) = &*self.ignore;
        let is_ignored = || {
            path.below(package.as_str())
                .is_some_and(|path| patterns.matched(path.as_str(), is_folder).is_ignore())
        };
        match self.visibility {
            Visibility::Visible if !is_ignored() => Visibility::Visible,
            _ if package.is_root() => Visibility::HiddenByRoot,
            _ => Visibility::HiddenByNested,
        }
    }
}

/// `skip` is a folder inside the package that is no part of it.
pub fn read(root: &Path, skip: Option<&RelPath>) -> anyhow::Result<Input> {
    let mut input = Input::new(Form::Folder, Vec::new());
    input.label_prefix = label(root);
    input.outputs.extend(skip.cloned());
    let (mut size, mut outputs) = (0, Vec::new());
    let mut pending = vec![(RelPath::default(), Scope::of_package(root, &RelPath::default())?)];
    while let Some((folder, mut scope)) = pending.pop() {
        let entries = entries(&root.join(folder.as_str()))?;
        if !folder.is_root() && entries.iter().any(|entry| entry.file_name() == kptfile::FILE_NAME)
        {
            scope = Scope::of_package(root, &folder)?;
        }
        if !folder.is_root() && entries.iter().any(|entry| entry.file_name() == store::MANIFEST) {
            outputs.push(folder.clone());
        }
        for entry in entries {
            let Some(path) = entry.file_name().to_str().and_then(|name| folder.resolve(name))
            else {
                bail!("{}: this name is not UTF-8; rename it", entry.path().display());
            };
            let kind = entry
                .file_type()
                .with_context(|| format!("cannot read {}", entry.path().display()))?;
            let visibility = scope.visibility_of(&path, kind.is_dir());
            let is_visible = visibility == Visibility::Visible;
            if path.file_name() == ".git" || store::is_own_file(&path) || skip == Some(&path) {
                continue;
            } else if kind.is_dir() {
                pending.push((path, Scope { visibility, ..scope.clone() }));
            } else if kind.is_symlink()
                && is_visible
                && (has_manifest_name(&path) || entry.path().is_dir())
            {
                input.links.push(path);
            } else if kind.is_file() && has_manifest_name(&path) {
                match manifest_file::parse(&entry.path(), input.label(&path), &path) {
                    Ok(Some(mut source)) => {
                        size += source.tree.text().len();
                        source.visibility = visibility;
                        input.sources.push(source);
                    }
                    Err(error) if is_visible => input.unreadable.push(error.downcast()?),
                    // A hidden file is read only to warn about it.
                    _ => input.other_files.push(path),
                }
            } else if kind.is_file() || kind.is_symlink() {
                input.other_files.push(path);
            }
            if size > MAX_INPUT_BYTES {
                bail!("{} holds more than {} MiB of YAML", root.display(), MAX_INPUT_BYTES >> 20);
            }
        }
    }
    input.sources.sort_by(|a, b| a.path.cmp(&b.path));
    input.links.sort();
    own_output::leave_out(&mut input, outputs)?;
    Ok(input)
}

fn entries(folder: &Path) -> anyhow::Result<Vec<DirEntry>> {
    let entries: Result<Vec<_>, _> = fs::read_dir(folder).and_then(Iterator::collect);
    let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}
