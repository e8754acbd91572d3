//! Runs one of the user's tools to its end, within limits. No shell reads its arguments.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use humantime::format_duration;

use super::process_group::ProcessGroup;
use crate::yaml::MAX_INPUT_BYTES;

/// The environment variable that sets another time limit.
pub const TIMEOUT_VARIABLE: &str = "GATEFOLD_BUILD_TIMEOUT";
const TIME_OFFLINE: Duration = Duration::from_secs(45);
const TIME_TO_FETCH: Duration = Duration::from_secs(300);
const SLOW: Duration = Duration::from_secs(5);
/// A helper that the tool started can outlive it and keep its pipes open.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// The error comes at the end.
const KEPT_OF_STDERR: usize = 64 << 10;

static ON_SLOW: OnceLock<fn(&str)> = OnceLock::new();

/// `tell` is given a line about each tool that is slow to finish.
pub fn report_waits_to(tell: fn(&str)) {
    ON_SLOW.get_or_init(|| tell);
}

/// What a tool is run for.
pub struct Task<'t> {
    /// Completes "waiting for helm to ...".
    pub purpose: &'t str,
    /// Whether it uses the network, which takes longer and may ask for a password.
    pub fetches: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("{0} is not on the PATH")]
    Missing(String),
    #[error("cannot run {0}: {1}")]
    Unrunnable(String, io::Error),
    /// With what it said.
    #[error("{0} failed: {1}")]
    Failed(String, String),
    #[error("{0} was stopped after {time}; set {TIMEOUT_VARIABLE} to give it longer", time = format_duration(*.1))]
    TimedOut(String, Duration),
    #[error("{0} was stopped after it printed {size} MiB", size = MAX_INPUT_BYTES >> 20)]
    TooMuchOutput(String),
    #[error("{TIMEOUT_VARIABLE} cannot be {0:?}; it takes a time, such as 2m")]
    InvalidTimeout(String),
}

/// What it prints to stdout. No process that it started is left afterwards.
pub fn output(command: &mut Command, task: &Task<'_>) -> Result<Vec<u8>, ProgramError> {
    let name = command.get_program().to_string_lossy().into_owned();
    let limit = match std::env::var(TIMEOUT_VARIABLE).ok().filter(|text| !text.is_empty()) {
        Some(text) => {
            humantime::parse_duration(&text).map_err(|_| ProgramError::InvalidTimeout(text))?
        }
        None if task.fetches => TIME_TO_FETCH,
        None => TIME_OFFLINE,
    };
    let tell_slow = || {
        let line =
            format!("waiting for {name} to {}, for up to {}", task.purpose, format_duration(limit));
        ON_SLOW.get().inspect(|tell| tell(&line));
    };
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let group = ProcessGroup::spawn(command, task.fetches);
    match group.and_then(|group| listen(group, limit, tell_slow)) {
        Ok(Ending::Exit(status, stdout, _)) if status.success() => Ok(stdout),
        Ok(Ending::Exit(status, _, stderr)) => {
            let said = Some(complaint(&stderr)).filter(|said| !said.is_empty());
            Err(ProgramError::Failed(name, said.unwrap_or_else(|| status.to_string())))
        }
        Ok(Ending::OutOfTime) => Err(ProgramError::TimedOut(name, limit)),
        Ok(Ending::OutOfRoom) => Err(ProgramError::TooMuchOutput(name)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(ProgramError::Missing(name)),
        Err(error) => Err(ProgramError::Unrunnable(name, error)),
    }
}

enum Ending {
    /// With its stdout and the end of its stderr.
    Exit(ExitStatus, Vec<u8>, Vec<u8>),
    OutOfTime,
    OutOfRoom,
}

enum Chunk {
    /// Empty at its end.
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

fn listen(
    mut group: ProcessGroup,
    limit: Duration,
    tell_slow: impl FnOnce(),
) -> io::Result<Ending> {
    let (sender, chunks) = mpsc::sync_channel(16);
    forward(group.child.stdout.take(), Chunk::Stdout, sender.clone())?;
    forward(group.child.stderr.take(), Chunk::Stderr, sender)?;
    let (start, mut tell_slow) = (Instant::now(), Some(tell_slow));
    let (mut stdout, mut stderr, mut last_heard) = (Vec::new(), Vec::new(), start);
    let (mut is_complete, mut is_closed) = (false, false);
    loop {
        match chunks.recv_timeout(Duration::from_millis(50)) {
            Ok(Chunk::Stdout(bytes)) if stdout.len() + bytes.len() > MAX_INPUT_BYTES => {
                return Ok(Ending::OutOfRoom);
            }
            Ok(Chunk::Stdout(bytes)) => {
                (is_complete, last_heard) = (bytes.is_empty(), Instant::now());
                stdout.extend(bytes);
            }
            Ok(Chunk::Stderr(bytes)) => {
                stderr.extend(bytes);
                keep_last_lines(&mut stderr);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                is_closed = true;
                thread::sleep(Duration::from_millis(1));
            }
        }
        let is_silent = last_heard.elapsed() > LAST_WORDS;
        match group.child.try_wait()? {
            // Only the end of stdout shows that no object is missing.
            Some(status) if is_complete && (is_closed || is_silent) => {
                return Ok(Ending::Exit(status, stdout, stderr));
            }
            _ if start.elapsed() > limit => return Ok(Ending::OutOfTime),
            Some(_) if is_silent => group.kill(),
            Some(_) => {}
            None => last_heard = Instant::now(),
        }
        if let Some(tell) = tell_slow.take_if(|_| start.elapsed() > SLOW) {
            tell();
        }
    }
}

/// The thread ends when the pipe closes, or when nobody listens any more.
fn forward(
    pipe: Option<impl Read + Send + 'static>,
    chunk: fn(Vec<u8>) -> Chunk,
    to: SyncSender<Chunk>,
) -> io::Result<()> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let read = move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Ok(count) if to.send(chunk(buffer[..count].to_vec())).is_ok() && count > 0 => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    };
    thread::Builder::new().spawn(read).map(drop)
}

/// Cuts at a line's end where there is one, since half a secret would not be recognised.
fn keep_last_lines(text: &mut Vec<u8>) {
    if let excess @ 1.. = text.len().saturating_sub(KEPT_OF_STDERR) {
        let line_end = memchr::memchr(b'\n', &text[excess..text.len() - 1]);
        text.drain(..excess + line_end.map_or(0, |at| at + 1));
    }
}

/// One line, without the warnings that come before the error.
pub fn complaint(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let error = ["Error: ", "error: "].iter().find_map(|start| text.split_once(start));
    // What gatefold says as kustomize's plugin comes before kustomize's own error.
    let before = error.map_or("", |(before, _)| before);
    let findings = before.lines().filter(|line| line.starts_with("error["));
    let lines = findings.chain([error.map_or(&*text, |(_, rest)| rest)]);
    let words = lines.flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ")
}
