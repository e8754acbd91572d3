//! What a PATH argument stands for, and the configuration that goes with it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::Parser;

use super::args::{Arguments, Settings};
use super::{folder, store};
use crate::config::{self, Config, Mode};
use crate::krm::{self, Form, Input, Package, RelPath, Source};
use crate::yaml::MAX_INPUT_BYTES;

pub const STDIN: &str = "<stdin>";

pub struct Target {
    pub input: Input,
    /// The folder that the input's paths start from; `None` for a stream.
    pub root: Option<PathBuf>,
}

impl Target {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::read_without(path, None)
    }

    /// `output` is left out if it lies inside the package.
    pub fn read_without(path: &Path, output: Option<&Path>) -> anyhow::Result<Self> {
        if path == Path::new("-") {
            return Self::stream(STDIN.to_owned(), read_stdin()?);
        }
        let metadata =
            fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if metadata.is_dir() {
            store::refuse_if_interrupted(path)?;
            let input =
                folder::read(path, output.and_then(|output| relative(output, path)).as_ref())?;
            return Ok(Self { input, root: Some(path.to_owned()) });
        }
        if !metadata.is_file() {
            return Self::stream(label(path), read_file(path)?);
        }
        let real = fs::canonicalize(path)?;
        let name = real
            .file_name()
            .and_then(|name| RelPath::new(name.to_str()?))
            .context("the file's name is not UTF-8")?;
        let source = Source::parse(label(path), Some(name), read_file(path)?)?;
        Ok(Self {
            input: Input::new(Form::LooseFiles, vec![source]),
            root: if path.is_symlink() { &real } else { path }
                .parent()
                .map(|folder| Path::new(".").join(folder)),
        })
    }

    /// Several files as one package, for reading only.
    pub fn of_files(paths: &[&PathBuf]) -> anyhow::Result<Self> {
        let sources = paths.iter().map(|path| {
            let inside = RelPath::new(label(path).trim_start_matches(['/', '.']));
            let inside = RelPath::new(&label(path))
                .or(inside)
                .unwrap_or_else(|| RelPath::default().named_after(&label(path), "yaml"));
            Ok(Source::parse(label(path), Some(inside), read_file(path)?)?)
        });
        Ok(Self {
            input: Input::new(Form::LooseFiles, sources.collect::<anyhow::Result<_>>()?),
            root: None,
        })
    }

    fn stream(label: String, bytes: Vec<u8>) -> anyhow::Result<Self> {
        let source = Source::parse(label, None, bytes)?;
        // A failed `helm template` prints nothing, which must not pass for an empty package.
        if source.tree.documents().all(|document| document.root().is_null()) {
            bail!("{} holds no objects; did the command before it fail?", source.label);
        }
        Ok(Self { input: Input::new(Form::Stream, vec![source]), root: None })
    }

    /// The same objects as a package of files, which can be split.
    pub fn into_folder(mut self) -> anyhow::Result<Self> {
        if self.input.form == Form::Stream {
            if Package::read(&self.input)?.resource_list.is_some() {
                bail!(
                    "this is a ResourceList; pipe it through `gatefold` with no command, then `kpt fn sink`"
                );
            }
            self.input = krm::explode(&self.input.sources[0])?;
        }
        self.input.form = Form::Folder;
        Ok(self)
    }

    pub fn open(&self, settings: &Settings) -> anyhow::Result<(Package<'_>, Config)> {
        let mut package = Package::read(&self.input)?;
        package.config_file = settings
            .file
            .as_ref()
            .zip(self.root.as_ref())
            .and_then(|(file, root)| relative(file, root));
        let config = configure(&package, settings)?;
        Ok((package, config))
    }
}

/// Flags win over `--config`, which stands in for what the package itself says.
pub fn configure(package: &Package<'_>, settings: &Settings) -> anyhow::Result<Config> {
    let mut config = match (&settings.file, package.function_config()) {
        (Some(file), _) => {
            let source = Source::parse(label(file), None, read_file(file)?)?;
            let mut roots = source
                .tree
                .documents()
                .map(|document| document.root())
                .filter(|root| !root.is_null());
            match (roots.next(), roots.next()) {
                (Some(root), None) => Config::from_object(&source, root)?,
                _ => bail!("{}: expected one ConfigMap or Gatefold object", source.label),
            }
        }
        (None, Some(object)) => Config::from_object(&package.input.sources[0], object)?,
        (None, None) if package.input.form == Form::Folder => from_kptfile(package)?,
        (None, None) => Config::default(),
    };
    settings.override_in(&mut config)?;
    config.validate().map_err(|message| match package.function_config() {
        Some(object) => package.input.sources[0].error(object.range().start, message).into(),
        None => anyhow!(message),
    })?;
    Ok(config)
}

fn from_kptfile(package: &Package<'_>) -> anyhow::Result<Config> {
    let mut config = Config::from_kptfile(package)?;
    if let Some(command) = config::own_step(package).and_then(|(_, step)| step.command()) {
        let settings = Arguments::try_parse_from(command).ok().map(|arguments| arguments.settings);
        let settings = settings.filter(|settings| settings.file.is_none());
        settings.context("in the Kptfile, gatefold's exec step may have configuration flags only; give a file as its configPath")?.override_in(&mut config)?;
    }
    // On the command line, the command decides between fixing and checking.
    config.mode = Mode::Fix;
    Ok(config)
}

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
