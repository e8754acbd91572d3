//! `kustomize build`, or kubectl's copy of it, with plugins off.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::OverlayFiles;
use super::output::{BuildFailure, traced};
use crate::cluster::program::{self, ProgramError, Task};
use crate::krm::Input;
use crate::workspace::read::label;

/// Whether a build may fetch remote resources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Off,
    On,
}

pub fn overlay(folder: &Path, network: Network) -> Result<Input, BuildFailure> {
    let files = Arc::new(OverlayFiles::of(folder));
    if let (Some(address), Network::Off) = (&files.remote, network) {
        return Err(BuildFailure::Remote(address.clone()));
    }
    let run = |name: &str, verb: &str| {
        let mut command = Command::new(name);
        // As `.`, the folder cannot be taken for a flag or an address.
        command.args([verb, "."]).current_dir(folder);
        if network == Network::Off {
            // For the spellings of a git address that look like paths.
            command.env("GIT_ALLOW_PROTOCOL", "none");
        }
        let purpose = &format!("build {}", label(folder));
        program::output(&mut command, &Task { purpose, fetches: files.remote.is_some() })
    };
    let output = match run("kustomize", "build") {
        Err(ProgramError::Missing(_)) => run("kubectl", "kustomize"),
        output => output,
    };
    match output {
        Ok(output) => Ok(traced(label(folder), output, |_| files.clone())?),
        Err(ProgramError::Missing(_)) => Err(BuildFailure::NoKustomize),
        Err(ProgramError::Failed(_, said))
            if ["external plugins disabled", "--enable-helm", "--enable-alpha-plugins"]
                .iter()
                .any(|sign| said.contains(sign)) =>
        {
            Err(BuildFailure::Plugin)
        }
        Err(error) => Err(error.into()),
    }
}
