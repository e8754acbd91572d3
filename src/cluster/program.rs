//! Runs one of the user's tools to its end, with no shell.

use std::io;
use std::process::{Command, Stdio};

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("{0} is not on the PATH")]
    Missing(String),
    #[error("cannot run {0}: {1}")]
    Unrunnable(String, io::Error),
    /// With what it said.
    #[error("{0} failed: {1}")]
    Failed(String, String),
}

/// What it prints to stdout.
pub fn output(command: &mut Command) -> Result<Vec<u8>, ProgramError> {
    let name = command.get_program().to_string_lossy().into_owned();
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(ProgramError::Failed(name, complaint(&output.stderr))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(ProgramError::Missing(name)),
        Err(error) => Err(ProgramError::Unrunnable(name, error)),
    }
}

/// One line, without the warnings that come before the error.
pub fn complaint(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let error = ["Error: ", "error: "].iter().find_map(|start| text.split_once(start));
    let words = error.map_or(&*text, |(_, rest)| rest).split_whitespace();
    words.collect::<Vec<_>>().join(" ")
}
