//! A child process together with all that it starts, none of which outlives gatefold.

use std::io;
use std::process::{Child, Command};

/// Dropping it ends every process in it.
pub struct ProcessGroup {
    pub child: Child,
    watcher: Option<Child>,
}

impl ProcessGroup {
    /// One that `may_prompt` stays in our own group, since no other may read the terminal. The
    /// terminal's signals then reach all of it.
    pub fn spawn(command: &mut Command, may_prompt: bool) -> io::Result<Self> {
        let has_terminal = || std::fs::File::open("/dev/tty").is_ok();
        let watcher = if may_prompt && has_terminal() { None } else { watch(command) };
        match command.spawn() {
            Ok(child) => Ok(Self { child, watcher }),
            Err(error) => {
                watcher.into_iter().for_each(kill_group);
                Err(error)
            }
        }
    }

    pub fn kill(&mut self) {
        match self.watcher.take() {
            Some(watcher) => kill_group(watcher),
            #[cfg(unix)]
            None if matches!(self.child.try_wait(), Ok(None)) => kill_tree(self.child.id()),
            None => {}
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Puts `command` in a new group, whose leader kills it all once its own input closes. That input
/// closes however gatefold ends, so this needs no signal handler, and holds for SIGKILL too.
#[cfg(unix)]
fn watch(command: &mut Command) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
    let mut watcher = Command::new("/bin/sh");
    // It must outlast a signal that a tool, or the terminal, sends to the whole group.
    watcher
        .args(["-c", "trap '' HUP INT TERM TTIN TTOU; read -r line; kill -s KILL 0"])
        .env_clear();
    watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let watcher = watcher.process_group(0).spawn().ok()?;
    command.process_group(watcher.id().cast_signed());
    Some(watcher)
}

#[cfg(not(unix))]
fn watch(_: &mut Command) -> Option<Child> {
    None
}

fn kill_group(mut watcher: Child) {
    // Not left to the watcher, which may have been stopped with its group.
    #[cfg(unix)]
    let _ = nix::sys::signal::killpg(
        nix::unistd::Pid::from_raw(watcher.id().cast_signed()),
        nix::sys::signal::SIGKILL,
    );
    let _ = watcher.wait();
}

/// For a child that has no group of its own. Only Linux lists what it has started.
#[cfg(unix)]
fn kill_tree(id: u32) {
    use nix::sys::signal::{SIGKILL, kill};
    let threads = std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let lists = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children")));
    let children: String = lists.collect();
    let _ = kill(nix::unistd::Pid::from_raw(id.cast_signed()), SIGKILL);
    children.split_whitespace().flat_map(str::parse).for_each(kill_tree);
}
