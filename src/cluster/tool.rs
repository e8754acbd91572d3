//! Runs kubectl or kpt as a child process: no shell, and never for long past the deadline.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::failure::indented;
use super::{Failure, Tool};

/// What a call is given even when the time is up, so that a short timeout still gets one answer.
const SHORTEST_CALL: Duration = Duration::from_secs(5);

pub struct Cluster {
    context: Option<String>,
    kubeconfig: Option<PathBuf>,
    pub timeout: Duration,
    started: Instant,
}

impl Cluster {
    pub fn new(context: Option<String>, kubeconfig: Option<PathBuf>, timeout: Duration) -> Self {
        Self { context, kubeconfig, timeout, started: Instant::now() }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }

    /// Settles on the context, so that switching it in another terminal cannot redirect a deploy.
    pub fn pin_context(&mut self) -> Result<Option<&str>, Failure> {
        if self.context.is_none() {
            match self.run(Tool::Kubectl, &["config", "current-context"], "") {
                Ok(name) => {
                    self.context = Some(name.trim().to_owned()).filter(|name| !name.is_empty())
                }
                Err(missing @ Failure::Missing(..)) => return Err(missing),
                // Inside a pod there is no context, and kubectl uses the service account.
                Err(_) => {}
            }
        }
        Ok(self.context.as_deref())
    }

    pub(super) fn arguments(&self, arguments: &[&str]) -> Vec<OsString> {
        let context = self.context.iter().map(|context| format!("--context={context}").into());
        let kubeconfig = self
            .kubeconfig
            .iter()
            .map(|path| ["--kubeconfig=".as_ref(), path.as_os_str()].into_iter().collect());
        arguments.iter().map(OsString::from).chain(context).chain(kubeconfig).collect()
    }

    /// Returns what the tool printed.
    pub(super) fn run(
        &self,
        tool: Tool,
        arguments: &[&str],
        input: &str,
    ) -> Result<String, Failure> {
        let mut command = Command::new(tool.to_string());
        command
            .args(self.arguments(arguments))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| Failure::Missing(tool, error))?;
        let (stdin, input) = (child.stdin.take(), input.to_owned());
        // A tool that exits early closes its end; its status tells why.
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (stdout, stderr) =
            (read_in_background(child.stdout.take()), read_in_background(child.stderr.take()));
        let (start, allowed) = (Instant::now(), self.time_left().max(SHORTEST_CALL));
        let status = loop {
            match child.try_wait() {
                Ok(None) if start.elapsed() < allowed => thread::sleep(Duration::from_millis(5)),
                Ok(Some(status)) => break status,
                _ => {
                    let _ = child.kill().and_then(|()| child.wait());
                    return Err(Failure::Stalled(tool, indented(&[collect(&stderr)])));
                }
            }
        };
        let stdout = collect(&stdout);
        if status.success() {
            Ok(stdout)
        } else {
            Err(Failure::from_output(tool, &stdout, &collect(&stderr)))
        }
    }
}

fn read_in_background(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (mut stream, mut buffer) = (stream?, vec![0; 1 << 16]);
        loop {
            let length = stream.read(&mut buffer).ok().filter(|&length| length > 0)?;
            if sender.send(buffer[..length].to_vec()).is_err() {
                return Some(());
            }
        }
    });
    receiver
}

/// The end may never come: a credential helper can outlive the tool and keep its pipes open.
fn collect(stream: &mpsc::Receiver<Vec<u8>>) -> String {
    let deadline = Instant::now() + Duration::from_secs(2);
    let chunks = std::iter::from_fn(|| {
        stream.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()
    });
    String::from_utf8_lossy(&chunks.collect::<Vec<_>>().concat()).into_owned()
}
