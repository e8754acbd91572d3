//! Reads a package from a folder. Symbolic links are noted, never followed.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, bail};
use ignore::gitignore::Gitignore;

use super::manifest_file::{self, has_manifest_name};
use super::{chart, krmignore, own_output};
use crate::krm::{Form, Input, RelPath, Visibility, kptfile};
use crate::store;
use crate::yaml::{MAX_INPUT_BYTES, Tolerance};

pub struct Reading<'r> {
    /// The folder as messages name it.
    pub label: String,
    /// A folder inside the package that is no part of it.
    pub output: Option<&'r RelPath>,
    /// Takes a path inside the package, and whether it is a folder.
    pub is_excluded: &'r dyn Fn(&Path, bool) -> bool,
    /// Whether what is excluded is not even looked at.
    pub skips_excluded: bool,
    pub tolerance: Tolerance,
}

/// What a folder inherits from those above it.
#[derive(Clone)]
struct FolderScope {
    /// The nearest package's `.krmignore`, and that package's folder.
    ignore: Rc<(Gitignore, RelPath)>,
    visibility: Visibility,
    is_in_chart: bool,
}

impl FolderScope {
    fn of_package(root: &Path, folder: &RelPath) -> anyhow::Result<Self> {
        let ignore = Rc::new((krmignore::read(&root.join(folder.as_str()))?, folder.clone()));
        Ok(Self { ignore, visibility: Visibility::Visible, is_in_chart: false })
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

pub fn read(root: &Path, reading: Reading<'_>) -> anyhow::Result<Input> {
    let mut input = Input::new(Form::Folder, Vec::new());
    input.label_prefix.clone_from(&reading.label);
    input.outputs.extend(reading.output.cloned());
    let mut walk = Walk { root, reading, input, size: 0, outputs: Vec::new(), pending: Vec::new() };
    walk.pending.push((RelPath::default(), FolderScope::of_package(root, &RelPath::default())?));
    while let Some((folder, scope)) = walk.pending.pop() {
        walk.folder(&folder, scope)?;
    }
    let Walk { mut input, outputs, .. } = walk;
    input.sources.sort_by(|a, b| a.path.cmp(&b.path));
    input.links.sort();
    input.charts.sort();
    own_output::leave_out(&mut input, outputs)?;
    Ok(input)
}

struct Walk<'w> {
    root: &'w Path,
    reading: Reading<'w>,
    input: Input,
    size: usize,
    /// The folders that hold an output manifest.
    outputs: Vec<RelPath>,
    pending: Vec<(RelPath, FolderScope)>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &RelPath, mut scope: FolderScope) -> anyhow::Result<()> {
        let place = self.root.join(folder.as_str());
        let entries = entries(&place)?;
        let holds = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        if !folder.is_root() && !scope.is_in_chart && holds(kptfile::FILE_NAME) {
            scope = FolderScope::of_package(self.root, folder)?;
        }
        if folder.is_root() {
            self.input.is_output = holds(store::MANIFEST);
        } else if holds(store::MANIFEST) {
            self.outputs.push(folder.clone());
        }
        // With its templates hidden, the rest of a chart's folder is a package like any other.
        if !scope.is_in_chart
            && chart::is_at(&place)
            && self.visibility_of(&scope, &folder.child("templates"), true) == Visibility::Visible
        {
            self.input.charts.push(folder.clone());
            scope.is_in_chart = true;
        }
        entries.iter().try_for_each(|entry| self.entry(entry, folder, &scope))
    }

    fn visibility_of(&self, scope: &FolderScope, path: &RelPath, is_folder: bool) -> Visibility {
        match scope.visibility_of(path, is_folder) {
            Visibility::Visible
                if (self.reading.is_excluded)(path.as_str().as_ref(), is_folder) =>
            {
                Visibility::Excluded
            }
            visibility => visibility,
        }
    }

    fn entry(
        &mut self,
        entry: &DirEntry,
        folder: &RelPath,
        scope: &FolderScope,
    ) -> anyhow::Result<()> {
        let kind =
            entry.file_type().with_context(|| format!("cannot read {}", entry.path().display()))?;
        let inside = || Path::new(folder.as_str()).join(entry.file_name());
        if self.reading.skips_excluded && (self.reading.is_excluded)(&inside(), kind.is_dir()) {
            return Ok(());
        }
        let Some(path) = entry.file_name().to_str().and_then(|name| folder.resolve(name)) else {
            bail!("{}: this name is not UTF-8; rename it", entry.path().display());
        };
        let visibility = self.visibility_of(scope, &path, kind.is_dir());
        let is_visible = visibility == Visibility::Visible;
        let may_be_manifest = !scope.is_in_chart && has_manifest_name(&path);
        if path.file_name() == ".git"
            || store::is_own_file(&path)
            || self.reading.output == Some(&path)
        {
            return Ok(());
        } else if kind.is_dir() {
            let visibility = scope.visibility_of(&path, true);
            self.pending.push((path, FolderScope { visibility, ..scope.clone() }));
        } else if kind.is_symlink()
            && is_visible
            && (may_be_manifest || (!scope.is_in_chart && entry.path().is_dir()))
        {
            self.input.links.push(path);
        } else if kind.is_file() && may_be_manifest {
            match manifest_file::parse(
                &entry.path(),
                self.input.label(&path),
                &path,
                self.reading.tolerance,
            ) {
                Ok(Some(mut source)) => {
                    self.size += source.tree.text().len();
                    source.visibility = visibility;
                    self.input.sources.push(source);
                }
                Err(error) if is_visible => self.input.unreadable.push(error.downcast()?),
                // A hidden file is read only to warn about it.
                _ => self.input.other_files.push(path),
            }
        } else if kind.is_file() || kind.is_symlink() {
            self.input.other_files.push(path);
        }
        if self.size > MAX_INPUT_BYTES {
            bail!("{} holds more than {} MiB of YAML", self.root.display(), MAX_INPUT_BYTES >> 20);
        }
        Ok(())
    }
}

fn entries(folder: &Path) -> anyhow::Result<Vec<DirEntry>> {
    let entries: Result<Vec<_>, _> = fs::read_dir(folder).and_then(Iterator::collect);
    let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}
