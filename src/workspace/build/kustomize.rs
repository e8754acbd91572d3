//! `kustomize build`, or kubectl's copy of it. No plugin runs but gatefold itself.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::OverlayFiles;
use super::mirror::{Keys, Mirror};
use super::output::{BuildFailure, BuildOutput, traced};
use crate::cluster::program::{self, ProgramError, Task};
use crate::recipe::Build;
use crate::workspace::read::label;

/// Whether a build may fetch remote resources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Off,
    On,
}

#[derive(Clone, Copy)]
pub struct BuildOptions {
    pub network: Network,
    /// Whether an overlay whose plugin keeps only `post` also gives `pre`, which is live before it.
    pub takes_in_pre: bool,
}

impl BuildOptions {
    pub const OFFLINE: Self = Self::with(Network::Off);

    pub const fn with(network: Network) -> Self {
        Self { network, takes_in_pre: false }
    }
}

pub fn overlay(folder: &Path, options: BuildOptions) -> Result<BuildOutput, BuildFailure> {
    let files = Arc::new(OverlayFiles::of(folder));
    if let (Some(address), Network::Off) = (&files.remote, options.network) {
        return Err(BuildFailure::Remote(address.clone()));
    }
    let purpose = &format!("build {}", label(folder));
    let task = &Task { purpose, fetches: files.remote.is_some() };
    let (output, plugin_keys) = match without_plugins(folder, options.network, task) {
        Err(BuildFailure::Plugin(_)) => {
            with_own_plugin(folder, options, task).map(|(output, keys)| (output, Some(keys)))?
        }
        output => (output?, None),
    };
    let input = traced(label(folder), output, |_| files.clone())?;
    Ok(BuildOutput { input, build: Build::Overlay, plugin_keys })
}

fn command(name: &str, verb: &str, folder: &Path, network: Network) -> Command {
    let mut command = Command::new(name);
    // As `.`, the folder cannot be taken for a flag or an address.
    command.args([verb, "."]).current_dir(folder);
    if network == Network::Off {
        // For the spellings of a git address that look like paths.
        command.env("GIT_ALLOW_PROTOCOL", "none");
    }
    command
}

fn without_plugins(
    folder: &Path,
    network: Network,
    task: &Task<'_>,
) -> Result<Vec<u8>, BuildFailure> {
    let run = |name, verb| program::output(&mut command(name, verb, folder, network), task);
    let output = match run("kustomize", "build") {
        Err(ProgramError::Missing(_)) => run("kubectl", "kustomize"),
        output => output,
    };
    const SIGNS: [&str; 3] =
        ["external plugins disabled", "--enable-helm", "--enable-alpha-plugins"];
    output.map_err(|error| match &error {
        ProgramError::Missing(_) => BuildFailure::NoKustomize,
        ProgramError::Failed(_, said) if SIGNS.iter().any(|sign| said.contains(sign)) => {
            BuildFailure::Plugin("a plugin".to_owned())
        }
        _ => error.into(),
    })
}

/// kustomize runs every plugin or none. So it gets a copy whose only plugin is this very program.
fn with_own_plugin(
    folder: &Path,
    options: BuildOptions,
    task: &Task<'_>,
) -> Result<(Vec<u8>, Keys), BuildFailure> {
    let fetch = |address: &str| fetched(address, options.network, task);
    let mirror = Mirror::of(folder, options.takes_in_pre, &fetch)?;
    let mut build = command("kustomize", "build", &mirror.overlay, Network::Off);
    match program::output(build.args(["--enable-alpha-plugins", "--enable-exec"]), task) {
        Ok(output) => Ok((output, mirror.keys())),
        Err(ProgramError::Missing(_)) => Err(BuildFailure::OnlyKubectl),
        Err(ProgramError::Failed(name, said)) => {
            Err(ProgramError::Failed(name, mirror.with_real_paths(&said)).into())
        }
        Err(error) => Err(error.into()),
    }
}

/// A remote base is built by itself, since what it holds cannot be seen beforehand.
fn fetched(address: &str, network: Network, task: &Task<'_>) -> Result<Vec<u8>, BuildFailure> {
    if network == Network::Off {
        return Err(BuildFailure::Remote(address.to_owned()));
    }
    let folder = tempfile::tempdir()?;
    let list = serde_json::json!({"resources": [address]});
    fs::write(folder.path().join("kustomization.yaml"), list.to_string())?;
    without_plugins(folder.path(), network, task).map_err(|failure| match failure {
        BuildFailure::Plugin(_) => BuildFailure::Plugin(format!("a plugin in {address}")),
        failure => failure,
    })
}
