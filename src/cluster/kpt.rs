//! Runs kpt as a child process, with no shell.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::Destination;
use crate::deploy::run::KptExit;

/// A credential helper can outlive kpt and keep its pipes open.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub async fn run(
    destination: &Destination,
    arguments: &[String],
    input: &str,
    on_line: &dyn Fn(&str),
) -> io::Result<KptExit> {
    let mut command = Command::new("kpt");
    command
        .args(arguments)
        .args(destination.context.iter().map(|name| format!("--context={name}")));
    if let Some(file) = &destination.file {
        command.arg("--kubeconfig").arg(file);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn()?;
    let (Some(mut stdin), Some(stdout), Some(mut errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let mut stderr = Vec::new();
    let status = {
        // If kpt ends early it closes its input, and its status tells why.
        let feed = async move { stdin.write_all(input.as_bytes()).await };
        let listen = async {
            let mut lines = BufReader::new(stdout).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                on_line(&String::from_utf8_lossy(&line));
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
    Ok(KptExit {
        is_success: status.success(),
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
    })
}
