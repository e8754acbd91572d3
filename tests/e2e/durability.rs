//! strace shows the order in which `render` waits for the disk.

use crate::support::Scratch;
use crate::support::manifests::*;

/// What `command` does to the disk, with each run of like calls named once.
fn steps(scratch: &Scratch, command: &str, strace_flags: &str) -> Vec<&'static str> {
    let calls = "/^(rename.*|unlink.*|sync.*|fsync|fdatasync|open|openat)$";
    scratch.run(&format!("strace -f -o ../trace -e trace={calls} {strace_flags} {command}")).ok();
    let step = |line: &str| {
        let is =
            |call: &str| line.split_whitespace().nth(1).is_some_and(|word| word.starts_with(call));
        Some(match () {
            () if line.contains(" = -1 ") => return None,
            () if is("open") => return line.contains("O_CREAT").then_some("stage"),
            () if is("sync") || is("fsync") || is("fdatasync") => "sync",
            () if is("rename") && line.contains("/draft") => "commit",
            () if is("rename") => "rename",
            () if is("unlink") => "remove",
            () => return None,
        })
    };
    let mut steps: Vec<_> = scratch.read("../trace").lines().filter_map(step).collect();
    steps.dedup();
    steps
}

fn package() -> Scratch {
    let scratch = Scratch::with(&[("p/template.yaml", &template("Labels"))]);
    for at in 0..50 {
        scratch
            .write(&format!("p/d{}/c{at}.yaml", at % 5), constraint("Labels", &format!("c{at}")));
    }
    scratch
}

const ORDER: [&str; 7] = ["stage", "sync", "commit", "sync", "rename", "sync", "remove"];

#[test]
fn new_files_reach_the_disk_before_old_ones_go_in_three_syncs() {
    for flags in ["", "--split=false", "-o out"] {
        let scratch = package();
        assert_eq!(steps(&scratch, &format!("gatefold render p {flags}"), ""), ORDER, "{flags}");
        let trace = scratch.read("../trace");
        assert_eq!((trace.matches(" syncfs(").count(), trace.matches("sync(").count()), (2, 1));
        assert_eq!(steps(&scratch, &format!("gatefold render p {flags}"), ""), [""; 0]);
    }
}

#[test]
fn without_syncfs_each_file_is_synced() {
    let scratch = package();
    assert_eq!(steps(&scratch, "gatefold render p", "-e inject=syncfs:error=ENOSYS"), ORDER);
    assert!(scratch.read("../trace").matches(" fsync(").count() > 51);
}

#[test]
fn a_sync_that_fails_changes_nothing() {
    for fault in ["syncfs:error=EIO:when=1", "fsync:error=EIO", "syncfs:error=EIO:when=2"] {
        let scratch = package();
        let before = scratch.files("p");
        let run = scratch.run(&format!("strace -o ../trace -e inject={fault} gatefold render p"));
        run.exits(2).says("cannot write to p");
        assert!(scratch.files("p") == before, "{fault}");
    }
}
