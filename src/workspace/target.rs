//! What a PATH argument stands for, and the configuration that goes with it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::folder::{self, Reading};
use super::read::{STDIN, label, read_file, read_stdin, relative};
use super::repository::{Member, Repository};
use super::{Loaded, Settings, chart, krmignore, manifest_file};
use crate::applier::{Applier, HELM};
use crate::config::{Config, Key};
use crate::krm::{self, Form, Input, Package, RelPath, Source};
use crate::recipe::Build;
use crate::store;
use crate::yaml::Tolerance;

pub struct Target {
    pub input: Input,
    /// The folder that the input's paths start from; `None` for a stream.
    pub root: Option<PathBuf>,
    /// What was passed over, and why.
    pub skipped: Vec<String>,
    pub member: Member,
    /// For the output of a build: what was built, and the configuration of its folder.
    pub(super) build: Option<(Build, Config)>,
}

impl Target {
    pub(super) fn new(input: Input, root: Option<PathBuf>, member: Member) -> Self {
        Self { input, root, skipped: Vec::new(), member, build: None }
    }

    /// `path` with none of its files, for the sake of its configuration.
    pub(super) fn empty(path: &Path, repository: &Repository) -> anyhow::Result<Self> {
        let input = Input { label_prefix: label(path), ..Input::new(Form::LooseFiles, Vec::new()) };
        Ok(Self::new(input, None, repository.members_at(path)?.swap_remove(0)))
    }

    /// Fails if a file could not be parsed.
    pub fn whole(mut self) -> anyhow::Result<Self> {
        match std::mem::take(&mut self.input.unreadable).into_iter().next() {
            Some(error) => Err(error.into()),
            None => Ok(self),
        }
    }

    /// A file of a folder that cannot be parsed is only noted, in [`Input::unreadable`]. `output` is
    /// left out if it lies inside the package.
    pub(super) fn read_leniently(member: Member, output: Option<&Path>) -> anyhow::Result<Self> {
        let path = &member.path.clone();
        if path == Path::new("-") {
            return Self::piped(member, Tolerance::None);
        }
        let metadata =
            fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if metadata.is_dir() {
            return Self::read_folder(path, member, output);
        }
        if !metadata.is_file() {
            return Self::piped(member, Tolerance::None);
        }
        let real = fs::canonicalize(path)?;
        let name = real
            .file_name()
            .and_then(|name| RelPath::new(name.to_str()?))
            .context("the file's name is not UTF-8")?;
        let source = Source::parse(label(path), Some(name), read_file(path)?)?;
        let folder = if path.is_symlink() { &real } else { path }.parent();
        let root = folder.map(|folder| Path::new(".").join(folder));
        Ok(Self::new(Input::new(Form::LooseFiles, vec![source]), root, member))
    }

    /// `root` is the member's own folder, or a copy of it.
    pub(super) fn read_folder(
        root: &Path,
        member: Member,
        output: Option<&Path>,
    ) -> anyhow::Result<Self> {
        store::refuse_if_interrupted(root)?;
        let output = output.and_then(|output| relative(output, root));
        let is_excluded = &member.repository.exclusions_below(&member.path);
        let reading = Reading {
            label: label(&member.path),
            output: output.as_ref(),
            is_excluded,
            skips_excluded: false,
            tolerance: Tolerance::None,
        };
        let input = folder::read(root, reading)?;
        let others = input.outputs.iter().filter(|folder| output.as_ref() != Some(folder));
        let skipped = others
            .map(|folder| format!("{}, which holds this package's output", input.label(folder)))
            .collect();
        Ok(Self { skipped, ..Self::new(input, Some(root.to_owned()), member) })
    }

    /// Several files as one package, for reading only. Each is taken as
    /// [`Self::read_leniently`] takes it in a folder.
    pub(super) fn of_files(paths: &[&PathBuf], tolerance: Tolerance) -> anyhow::Result<Self> {
        let first = paths.first().map_or(Path::new("."), |path| path);
        let member = Member::at(first)?;
        let is_excluded =
            member.repository.folder().map(|root| (root, member.repository.exclusions_below(root)));
        let is_excluded = |path| {
            is_excluded.as_ref().is_some_and(|(root, is_excluded)| {
                relative(path, root)
                    .is_some_and(|inside| is_excluded(inside.as_str().as_ref(), false))
            })
        };
        let (mut input, mut skipped) = (Input::new(Form::LooseFiles, Vec::new()), Vec::new());
        for path in paths {
            let label = label(path);
            let inside = RelPath::new(&label)
                .or_else(|| RelPath::new(label.trim_start_matches(['/', '.'])))
                .unwrap_or_else(|| RelPath::default().named_after(&label, "yaml"));
            match manifest_file::parse(path, label.clone(), &inside, tolerance) {
                _ if is_excluded(path) => {
                    skipped.push(format!("{label}, which gatefold.toml excludes"))
                }
                _ if chart::holding(path).is_some() => {
                    skipped.push(format!("{label}, which is part of a Helm chart"));
                }
                Ok(Some(source)) => input.sources.push(source),
                Ok(None) => skipped.push(format!("{label}, which is no manifest")),
                Err(_) if krmignore::hides(path)? => {
                    skipped.push(format!("{label}, which a .krmignore hides"));
                }
                Err(error) => input.unreadable.push(error.downcast()?),
            }
        }
        Ok(Self { skipped, ..Self::new(input, None, member.clone()) })
    }

    /// The input of the function, which may be empty, and has no `gatefold.toml`.
    pub fn stream(label: String, bytes: Vec<u8>) -> anyhow::Result<Self> {
        let input = Input::new(Form::Stream, vec![Source::parse(label, None, bytes)?]);
        Ok(Self::new(input, None, Member::default()))
    }

    /// Standard input, or a pipe with a name.
    pub(super) fn piped(member: Member, tolerance: Tolerance) -> anyhow::Result<Self> {
        let (label, bytes) = match &*member.path {
            path if path == Path::new("-") => (STDIN.to_owned(), read_stdin()?),
            path => (label(path), read_file(path)?),
        };
        let source = Source::parse_with(label, None, bytes, tolerance)?;
        // A failed `helm template` prints nothing, which must not pass for an empty package.
        if source.tree.documents().all(|document| document.root().is_null()) {
            bail!("{} holds no objects; did the command before it fail?", source.label);
        }
        Ok(Self::new(Input::new(Form::Stream, vec![source]), None, member))
    }

    pub fn is_chart(&self) -> bool {
        self.input.charts.first().is_some_and(RelPath::is_root)
    }

    /// The applier that alone can deploy it, if there is one.
    pub fn own_applier(&self) -> Option<&'static Applier> {
        matches!(self.built_as(), Some(Build::Chart { .. })).then_some(&HELM)
    }

    pub fn built_as(&self) -> Option<&Build> {
        self.build.as_ref().map(|(build, _)| build)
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
        self.load_with(settings, &self.member.keys)
    }

    /// `defaults` rank below every other source of keys.
    pub(super) fn load_with(
        &self,
        settings: &Settings,
        defaults: &[(Key, String)],
    ) -> anyhow::Result<Loaded<'_>> {
        let mut package = Package::read(&self.input)?;
        // The root may be a copy, and the file is named by its place in the original.
        let root = self
            .root
            .as_ref()
            .map(|root| if self.member.path.is_dir() { &self.member.path } else { root });
        package.config_file =
            settings.file.as_ref().zip(root).and_then(|(file, root)| relative(file, root));
        let config = match &self.build {
            Some((_, config)) => config.clone(),
            None => settings.configure(&package, defaults)?,
        };
        Ok(Loaded { package, config })
    }
}
