//! Reads a package from a folder. Symbolic links are noted, never followed.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, bail};
use ignore::gitignore::Gitignore;

use super::{krmignore, store, target};
use crate::krm::{Form, Input, RelPath, Source, Visibility, kptfile, kustomization};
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
    input.label_prefix = target::label(root);
    let mut size = 0;
    let mut pending = vec![(RelPath::default(), Scope::of_package(root, &RelPath::default())?)];
    while let Some((folder, mut scope)) = pending.pop() {
        let entries = entries(&root.join(folder.as_str()))?;
        if !folder.is_root() && entries.iter().any(|entry| entry.file_name() == kptfile::FILE_NAME)
        {
            scope = Scope::of_package(root, &folder)?;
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
                && (is_manifest(&path) || entry.path().is_dir())
            {
                input.links.push(path);
            } else if kind.is_file() && is_manifest(&path) {
                match read_manifest(&entry.path(), input.label(&path), &path, is_visible)? {
                    Some(mut source) => {
                        size += source.tree.text().len();
                        source.visibility = visibility;
                        input.sources.push(source);
                    }
                    None => input.other_files.push(path),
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
    Ok(input)
}

fn entries(folder: &Path) -> anyhow::Result<Vec<DirEntry>> {
    let entries: Result<Vec<_>, _> = fs::read_dir(folder).and_then(Iterator::collect);
    let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}

fn is_manifest(path: &RelPath) -> bool {
    let name = path.file_name();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        || name == kptfile::FILE_NAME
        || kustomization::FILE_NAMES.contains(&name)
}

/// `None` for a file that cannot be parsed and is none of our business. A hidden file is read only
/// to warn about it.
fn read_manifest(
    file: &Path,
    label: String,
    path: &RelPath,
    is_visible: bool,
) -> anyhow::Result<Option<Source>> {
    let bytes = match target::read_file(file) {
        Err(_) if !is_visible => return Ok(None),
        bytes => bytes?,
    };
    let is_kustomization = kustomization::FILE_NAMES.contains(&path.file_name());
    match Source::parse(label, Some(path.clone()), bytes) {
        Ok(source) => Ok(Some(source)),
        Err(error) if is_visible && (is_kustomization || !error.is_foreign) => Err(error.into()),
        Err(_) => Ok(None),
    }
}
