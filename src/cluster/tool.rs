//! Runs kpt or Helm as a child process, with no shell.

use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::Destination;
use super::{Tool, ToolExit};
use crate::secrets;

/// A credential helper can outlive the tool and keep its pipes open.
const LAST_WORDS: Duration = Duration::from_secs(1);

const TIME_TO_STOP: Duration = Duration::from_secs(3);

fn command(tool: Tool, destination: &Destination, arguments: &[String]) -> Command {
    let mut command = Command::new(tool.to_string());
    command.args(arguments);
    match tool {
        Tool::Kpt => {
            command.args(destination.context.iter().map(|name| format!("--context={name}")));
            command.args(
                destination
                    .file
                    .iter()
                    .flat_map(|file| ["--kubeconfig".as_ref(), file.as_os_str()]),
            );
        }
        Tool::Helm => {
            // Helm's own variables could lead it to another cluster.
            command.env_remove("HELM_KUBEAPISERVER");
            command.env("HELM_KUBECONTEXT", destination.context.as_deref().unwrap_or_default());
            command.envs(destination.plugin_token().map(|token| ("HELM_KUBETOKEN", token)));
            command.envs(destination.file.iter().map(|file| ("KUBECONFIG", file)));
        }
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Asks the child to stop before it is killed. A killed Helm leaves its release pending for good.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(id) = self.0.id().and_then(|id| i32::try_from(id).ok()) {
            let _ =
                nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), nix::sys::signal::SIGTERM);
        }
        let start = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) && start.elapsed() < TIME_TO_STOP {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub async fn run(
    tool: Tool,
    destination: &Destination,
    arguments: &[String],
    input: &str,
    on_line: &dyn Fn(&str),
) -> io::Result<ToolExit> {
    let mut child = command(tool, destination, arguments).spawn()?;
    let (Some(mut stdin), Some(mut stdout), Some(mut errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    // Declared after the pipes, so that they are still open while it stops.
    let Running(child) = &mut Running(child);
    let mut stderr = Vec::new();
    let status = {
        // If it ends early it closes its input, and its status tells why.
        let feed = async move { stdin.write_all(input.as_bytes()).await };
        let listen = async {
            let mut lines = BufReader::new(&mut stdout).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                let line = String::from_utf8_lossy(&line);
                // Helm's one line of JSON is the release, which is read and never printed.
                if !line.starts_with('{') {
                    secrets::hear_deploy_tool(&line);
                }
                on_line(&line);
            }
        };
        let mut talk = std::pin::pin!(async {
            drop(tokio::join!(feed, listen, errors.read_to_end(&mut stderr)))
        });
        tokio::select! {
            () = &mut talk => child.wait().await?,
            status = child.wait() => {
                let _ = timeout(LAST_WORDS, talk).await;
                status?
            }
        }
    };
    let stderr = String::from_utf8_lossy(&stderr).into_owned();
    secrets::hear_deploy_tool(&stderr);
    Ok(ToolExit { is_success: status.success(), stderr })
}
