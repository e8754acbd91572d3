//! What a PATH argument stands for, and the configuration that goes with it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::read::{STDIN, label, read_file, read_stdin, relative};
use super::{Loaded, Settings, folder, krmignore, manifest_file};
use crate::krm::{self, Form, Input, Package, RelPath, Source};
use crate::store;

pub struct Target {
    pub input: Input,
    /// The folder that the input's paths start from; `None` for a stream.
    pub root: Option<PathBuf>,
    /// What was passed over, and why.
    pub skipped: Vec<String>,
}

impl Target {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::read_without(path, None)
    }

    /// `output` is left out if it lies inside the package.
    pub fn read_without(path: &Path, output: Option<&Path>) -> anyhow::Result<Self> {
        let mut target = Self::read_leniently(path, output)?;
        match std::mem::take(&mut target.input.unreadable).into_iter().next() {
            Some(error) => Err(error.into()),
            None => Ok(target),
        }
    }

    /// A file of a folder that cannot be parsed is only noted, in [`Input::unreadable`].
    pub fn read_leniently(path: &Path, output: Option<&Path>) -> anyhow::Result<Self> {
        if path == Path::new("-") {
            return Self::piped(STDIN.to_owned(), read_stdin()?);
        }
        let metadata =
            fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if metadata.is_dir() {
            store::refuse_if_interrupted(path)?;
            let output = output.and_then(|output| relative(output, path));
            let input = folder::read(path, output.as_ref())?;
            let others = input.outputs.iter().filter(|folder| output.as_ref() != Some(folder));
            let skipped = others
                .map(|folder| format!("{}, which holds this package's output", input.label(folder)))
                .collect();
            return Ok(Self { input, root: Some(path.to_owned()), skipped });
        }
        if !metadata.is_file() {
            return Self::piped(label(path), read_file(path)?);
        }
        let real = fs::canonicalize(path)?;
        let name = real
            .file_name()
            .and_then(|name| RelPath::new(name.to_str()?))
            .context("the file's name is not UTF-8")?;
        let source = Source::parse(label(path), Some(name), read_file(path)?)?;
        let folder = if path.is_symlink() { &real } else { path }.parent();
        Ok(Self {
            input: Input::new(Form::LooseFiles, vec![source]),
            root: folder.map(|folder| Path::new(".").join(folder)),
            skipped: Vec::new(),
        })
    }

    /// Several files as one package, for reading only. Each is taken as
    /// [`Self::read_leniently`] takes it in a folder.
    pub fn of_files(paths: &[&PathBuf]) -> anyhow::Result<Self> {
        let (mut input, mut skipped) = (Input::new(Form::LooseFiles, Vec::new()), Vec::new());
        for path in paths {
            let label = label(path);
            let inside = RelPath::new(&label)
                .or_else(|| RelPath::new(label.trim_start_matches(['/', '.'])))
                .unwrap_or_else(|| RelPath::default().named_after(&label, "yaml"));
            match manifest_file::parse(path, label.clone(), &inside) {
                Ok(Some(source)) => input.sources.push(source),
                Ok(None) => skipped.push(format!("{label}, which is no manifest")),
                Err(_) if krmignore::hides(path)? => {
                    skipped.push(format!("{label}, which a .krmignore hides"));
                }
                Err(error) => input.unreadable.push(error.downcast()?),
            }
        }
        Ok(Self { input, root: None, skipped })
    }

    /// The input of the function, which may be empty.
    pub fn stream(label: String, bytes: Vec<u8>) -> anyhow::Result<Self> {
        let input = Input::new(Form::Stream, vec![Source::parse(label, None, bytes)?]);
        Ok(Self { input, root: None, skipped: Vec::new() })
    }

    fn piped(label: String, bytes: Vec<u8>) -> anyhow::Result<Self> {
        let target = Self::stream(label, bytes)?;
        let source = &target.input.sources[0];
        // A failed `helm template` prints nothing, which must not pass for an empty package.
        if source.tree.documents().all(|document| document.root().is_null()) {
            bail!("{} holds no objects; did the command before it fail?", source.label);
        }
        Ok(target)
    }

    /// The same objects in files, so that an inventory among them has a folder.
    pub fn into_files(mut self) -> anyhow::Result<Self> {
        if self.input.form == Form::Stream {
            if Package::read(&self.input)?.resource_list.is_some() {
                bail!(
                    "this is a ResourceList; pipe it through `gatefold` with no command, then `kpt fn sink`"
                );
            }
            self.input = krm::explode(&self.input.sources[0])?;
        }
        Ok(self)
    }

    /// The same objects as a package, which can be split.
    pub fn into_folder(self) -> anyhow::Result<Self> {
        let mut target = self.into_files()?;
        target.input.form = Form::Folder;
        Ok(target)
    }

    pub fn load(&self, settings: &Settings) -> anyhow::Result<Loaded<'_>> {
        let mut package = Package::read(&self.input)?;
        package.config_file = settings
            .file
            .as_ref()
            .zip(self.root.as_ref())
            .and_then(|(file, root)| relative(file, root));
        let config = settings.configure(&package)?;
        Ok(Loaded { package, config })
    }
}
