//! The configuration that flags, a file and the package itself give together.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};
use strum::IntoEnumIterator;

use super::read::{label, read_file};
use super::repository::{Member, Repository};
use crate::config::{self, Config, Key, Mode, Version};
use crate::krm::{Form, Package, Source};
use crate::recipe::Invocation;

/// `--config` and one flag for each configuration key.
#[derive(Clone, Default)]
pub struct Settings {
    pub file: Option<PathBuf>,
    pub flags: Vec<(Key, String)>,
    /// What `file` holds, which may be a pipe that can be read only once.
    from_file: Arc<Mutex<Option<Config>>>,
}

impl Settings {
    /// Flags win over `--config`, which stands in for what the package itself says. `defaults`
    /// rank below all of them.
    pub(super) fn configure(
        &self,
        package: &Package<'_>,
        defaults: &[(Key, String)],
    ) -> anyhow::Result<Config> {
        let mut config = match (&self.file, package.function_config()) {
            (Some(file), _) => self.read(file)?,
            (None, Some(object)) => Config::from_object(&package.input.sources[0], object)?,
            (None, None) if package.input.form == Form::Folder => from_kptfile(package)?,
            (None, None) => Config::default(),
        };
        self.override_in(&mut config)?;
        config.fall_back_on(defaults).map_err(anyhow::Error::msg)?;
        config.validate().map_err(|message| match package.function_config() {
            Some(object) => package.input.sources[0].error(object.range().start, message).into(),
            None => anyhow!(message),
        })?;
        Ok(config)
    }

    /// For a command that is given no package.
    pub fn alone(&self) -> anyhow::Result<Config> {
        let mut config =
            self.file.as_deref().map(|file| self.read(file)).transpose()?.unwrap_or_default();
        self.override_in(&mut config)?;
        Ok(config)
    }

    /// The `gatekeeperVersion` for a suite in `folder`, which is in no package.
    pub fn version_for_suite(&self, folder: &Path) -> anyhow::Result<Option<Version>> {
        let mut config = self.alone()?;
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        for member in Repository::around(folder)?.members_at(folder)? {
            config.fall_back_on(&member.keys).map_err(anyhow::Error::msg)?;
        }
        Ok(config.gatekeeper_version)
    }

    /// How a later command reaches `package` at `root`, and the same configuration.
    pub fn invocation(&self, package: &Package<'_>, root: &Path, member: &Member) -> Invocation {
        // A pipe cannot be read twice, so its keys are spelled out.
        let file = self.file.as_ref().filter(|file| file.is_file() && !file.starts_with("/dev"));
        let known = match file {
            Some(file) => self.read(file),
            None => from_kptfile(package),
        };
        let mut known = known.unwrap_or_default();
        // They were valid when they were read.
        let _ = known.fall_back_on(&member.keys);
        // The package's own copy, which is then not taken for an object to deploy.
        let file = file.map(|file| match &package.config_file {
            Some(inside) if root.is_dir() => root.join(inside.as_str()),
            _ => file.clone(),
        });
        Invocation {
            root: root.to_string_lossy().into_owned(),
            is_file: root.is_file(),
            config_file: file.map(|file| label(&file)),
            known: known.given,
            contexts: member.contexts.clone(),
            is_pending: false,
            build: None,
        }
    }

    /// The same for a package that is not to be split, and so needs no key that a split would.
    pub fn unsplit(&self) -> Self {
        let off = [Key::Split, Key::EmitCrds].map(|key| (key, "false".to_owned()));
        Self { flags: self.flags.iter().cloned().chain(off).collect(), ..self.clone() }
    }

    fn read(&self, file: &Path) -> anyhow::Result<Config> {
        let mut known = self.from_file.lock().unwrap_or_else(PoisonError::into_inner);
        match &*known {
            Some(config) => Ok(config.clone()),
            None => Ok(known.insert(from_file(file)?).clone()),
        }
    }

    /// Those of a command line that runs the function. `None` if it has more than flags for keys.
    pub(super) fn of_words(words: Vec<String>) -> Option<Self> {
        let command = Self::augment_args(clap::Command::new("gatefold"));
        let matches = command.try_get_matches_from(words);
        let settings = matches.and_then(|matches| Self::from_arg_matches(&matches));
        settings.ok().filter(|settings| settings.file.is_none())
    }

    pub(super) fn override_in(&self, config: &mut Config) -> anyhow::Result<()> {
        self.flags.iter().try_for_each(|(key, value)| {
            config.set(*key, value).map_err(|message| anyhow!("--{}: {message}", key.flag()))
        })
    }
}

fn from_file(file: &Path) -> anyhow::Result<Config> {
    let source = Source::parse(label(file), None, read_file(file)?)?;
    let mut roots =
        source.tree.documents().map(|document| document.root()).filter(|root| !root.is_null());
    match (roots.next(), roots.next()) {
        (Some(root), None) => Ok(Config::from_object(&source, root)?),
        _ => bail!("{}: expected one ConfigMap or Gatefold object", source.label),
    }
}

fn from_kptfile(package: &Package<'_>) -> anyhow::Result<Config> {
    let mut config = Config::from_kptfile(package)?;
    if let Some(words) = config::own_step(package).and_then(|(_, step)| step.command()) {
        let Some(settings) = Settings::of_words(words) else {
            bail!(
                "in the Kptfile, gatefold's exec step may have configuration flags only; give a file as its configPath"
            );
        };
        settings.override_in(&mut config)?;
    }
    // On the command line, the command decides between fixing and checking.
    config.mode = Mode::Fix;
    Ok(config)
}

impl Args for Settings {
    fn augment_args(command: clap::Command) -> clap::Command {
        let file = Arg::new("config")
            .long("config")
            .value_name("FILE")
            .value_parser(clap::value_parser!(PathBuf));
        let file = file.help(
            "A ConfigMap or a Gatefold object [default: gatefold's step in the package's Kptfile]",
        );
        let flags = Key::iter().map(|key| {
            let flag = Arg::new(<&str>::from(key))
                .long(key.flag())
                .value_name(key.values())
                .help(key.meaning());
            match key {
                _ if key.is_boolean() => {
                    flag.num_args(0..=1).require_equals(true).default_missing_value("true")
                }
                _ if key.is_list() => flag.action(ArgAction::Append),
                _ => flag,
            }
        });
        command.args([file].into_iter().chain(flags).map(|flag| flag.help_heading("Configuration")))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Key::iter().filter_map(|key| {
            let values: Vec<_> =
                matches.get_many::<String>(key.into())?.map(String::as_str).collect();
            Some((key, values.join(",")))
        });
        Ok(Self {
            file: matches.get_one("config").cloned(),
            flags: flags.collect(),
            ..Self::default()
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|settings| *self = settings)
    }
}
