//! How a printed command names the package and its configuration.

use crate::config::{Config, Key};
use crate::deploy::csv_field;
use crate::krm::RelPath;

/// The name of a folder of output, where the user has given none.
pub(super) const RENDERED: &str = "rendered";

/// What a command must be given to see the package as this run sees it.
pub struct Invocation {
    /// The package's path as the user would type it; `-` for a stream.
    pub root: String,
    /// Whether that is a single file, which is never split in place.
    pub is_file: bool,
    /// The `--config` file, where a later command can read it again.
    pub config_file: Option<String>,
    /// The keys that such a command finds by itself, in that file or in the Kptfile.
    pub known: Vec<(Key, String)>,
    /// The clusters that the package belongs to.
    pub contexts: Vec<String>,
    /// Whether the files at `root` are still to be rendered.
    pub is_pending: bool,
    /// What `root` is built as, if the plan is of a build's output.
    pub build: Option<Build>,
}

#[derive(Clone)]
pub enum Build {
    Overlay,
    Chart { release: String, values: Vec<String> },
}

impl Invocation {
    /// The one command that builds the package and deploys it.
    pub(super) fn building_command(&self, config: &Config) -> Option<String> {
        let apply = self.cluster_command("apply", config);
        Some(match self.build.as_ref()? {
            Build::Overlay => apply,
            Build::Chart { release, .. } => {
                format!("{apply} --with=helm {}", flag("release", release))
            }
        })
    }

    /// `gatefold SUBCOMMAND ROOT` with the flags that it needs.
    pub(super) fn command(&self, subcommand: &str, config: &Config) -> String {
        format!("gatefold {subcommand} {}{}", word(&self.root), self.flags(config, &self.known))
    }

    /// The same for one that reaches a cluster.
    pub(super) fn cluster_command(&self, subcommand: &str, config: &Config) -> String {
        self.command(subcommand, config) + &self.context_flag()
    }

    /// gatefold, kubectl and kpt all take it. Only gatefold finds several clusters by itself.
    pub(super) fn context_flag(&self) -> String {
        match &self.contexts[..] {
            [only] => format!(" {}", flag("context", only)),
            _ => String::new(),
        }
    }

    /// The command that renders one of the package's folders into [`RENDERED`] inside it, whose place
    /// in a Flux source is then known.
    pub fn rendering(&self, folder: &RelPath, config: &Config) -> String {
        let (output, config) = (&folder.child(RENDERED), &mut config.clone());
        if let Some(path) = config.flux_path.clone() {
            // It was a valid path before it grew.
            let _ = config.set(Key::FluxPath, path.join(output).as_str());
        }
        // A folder inside finds neither the Kptfile nor all the keys of the package.
        let flags = self.flags(config, if folder.is_root() { &self.known } else { &[] });
        let [folder, output] = [folder, output].map(|path| word(&self.path(path)));
        format!("gatefold render {folder} -o {output}{flags}")
    }

    /// The command that renders the package into `output`. A chart is built first.
    pub(super) fn rendering_to(&self, output: &str, config: &Config) -> String {
        let render = match &self.build {
            Some(Build::Chart { release, values }) => {
                let values: String = values
                    .iter()
                    .map(|file| format!(" {}", flag("values", &csv_field(file))))
                    .collect();
                let (chart, render) = (word(&self.root), self.piped_command("render", config));
                format!(
                    "helm template {} {chart} --include-crds --no-hooks{values} | {render}",
                    word(release)
                )
            }
            _ => self.command("render", config),
        };
        format!("{render} -o {}", word(output))
    }

    /// [`Self::command`] for a stream, which has no Kptfile to find keys in.
    pub(super) fn piped_command(&self, subcommand: &str, config: &Config) -> String {
        let known = if self.config_file.is_some() { &self.known[..] } else { &[] };
        format!("gatefold {subcommand} -{}", self.flags(config, known))
    }

    fn flags(&self, config: &Config, known: &[(Key, String)]) -> String {
        let file = self.config_file.iter().map(|file| flag("config", file));
        // Each command chooses its own mode, and only a file can make it choose wrongly.
        let is_needed = |given: &&(Key, String)| given.0 != Key::Mode && !known.contains(given);
        let keys = config.given.iter().filter(is_needed).map(|(key, text)| flag(&key.flag(), text));
        let checks = self.config_file.is_some() && known.contains(&(Key::Mode, "check".into()));
        let mode = checks.then(|| flag("mode", "fix"));
        file.chain(keys).chain(mode).map(|flag| format!(" {flag}")).collect()
    }

    /// A path inside the package.
    pub(super) fn path(&self, inside: &RelPath) -> String {
        match self.root.trim_end_matches('/') {
            _ if inside.is_root() => self.root.clone(),
            "." => inside.to_string(),
            root => format!("{root}/{inside}"),
        }
    }
}

fn quoted(text: &str) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(text).map_or_else(|_| "?".to_owned(), Into::into)
}

/// `--name=value` as one shell word.
fn flag(name: &str, value: &str) -> String {
    format!("--{name}={}", quoted(value))
}

/// One shell word that means `path`, and that no program takes for a flag.
pub(super) fn word(path: &str) -> String {
    quoted(&if path.starts_with('-') && path != "-" {
        format!("./{path}")
    } else {
        path.to_owned()
    })
}

/// The same for kubectl's `-f`.
pub(super) fn kubectl_word(path: &str) -> String {
    word(&csv_field(path))
}
