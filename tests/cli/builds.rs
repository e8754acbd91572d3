//! A build that hangs, floods or leaves helpers behind. A script stands in for the tool.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::Scratch;
use crate::support::manifests::*;

/// Both it and a helper hold the pipe `alive` open, which therefore closes only when both are gone.
const HANGS: &str = "exec 3> \"$ALIVE\"; trap '' TERM INT; sleep 300 & echo started >&3; sleep 300";

fn with_tools(script: &str) -> Scratch {
    let mut scratch = Scratch::with(&[
        ("chart/Chart.yaml", "apiVersion: v2\nname: p\nversion: 1.0.0\n"),
        ("base/map.yaml", &config_map("a")),
        ("overlay/kustomization.yaml", "namePrefix: a-\nresources: [../base/map.yaml]\n"),
    ]);
    for tool in ["bin/helm", "bin/kustomize"] {
        scratch.write_program(tool, script);
    }
    scratch.put_first_on_path(&scratch.path("bin"));
    scratch.shell("mkfifo alive").ok();
    scratch.env.insert("ALIVE", scratch.path("alive").into());
    scratch
}

/// Runs `command`, does `meanwhile` once the tool has started, and waits for all its processes to
/// go. Gives the exit code and stderr.
fn watched(scratch: &Scratch, command: &str, meanwhile: impl FnOnce(Pid)) -> (Option<i32>, String) {
    let start = Instant::now();
    let child =
        scratch.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut alive = BufReader::new(std::fs::File::open(scratch.path("alive")).unwrap());
    alive.read_line(&mut String::new()).unwrap();
    meanwhile(Pid::from_raw(child.id().cast_signed()));
    let output = child.wait_with_output().unwrap();
    alive.read_to_end(&mut Vec::new()).unwrap();
    assert!(start.elapsed() < Duration::from_secs(200), "a process was left behind");
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_build_that_hangs_is_stopped_with_all_that_it_started() {
    let mut scratch = with_tools(HANGS);
    scratch.env.insert("GATEFOLD_BUILD_TIMEOUT", "3s".into());
    for (command, code, words) in [
        ("check chart", 1, "[not-built]: this was not built: helm was stopped after 3s"),
        ("check overlay", 1, "[not-built]: this was not built: kustomize was stopped after 3s"),
        ("apply overlay --dry-run", 2, "cannot build overlay: kustomize was stopped after 3s"),
    ] {
        let (exit, said) = watched(&scratch, &format!("gatefold {command}"), drop);
        assert!(exit == Some(code) && said.contains(words), "{command}: {exit:?} {said}");
    }
    scratch.env.insert("GATEFOLD_BUILD_TIMEOUT", "soon".into());
    scratch.run("gatefold check chart").exits(1).says("it takes a time, such as 2m");
}

#[test]
fn a_slow_build_is_named() {
    let scratch = with_tools("sleep 7; exit 1");
    let run = scratch.run("gatefold lint chart").says("helm failed: exit status: 1");
    assert!(run.stderr.contains("waiting for helm to build chart, for up to 45s\n"), "{run:?}");
}

#[test]
fn no_process_outlives_a_signal() {
    let scratch = with_tools(HANGS);
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let mut sent = Instant::now();
        let (exit, _) = watched(&scratch, "gatefold lint chart", |id| {
            kill(id, signal).unwrap();
            // Under a shell's background job SIGINT is ignored, and then this ends it.
            kill(id, Signal::SIGTERM).ok();
            sent = Instant::now();
        });
        assert!(exit.is_none() && sent.elapsed() < Duration::from_secs(30), "{signal}");
    }
}

#[test]
fn a_helper_that_keeps_the_pipes_open_holds_nothing_up() {
    let script =
        format!("exec 3> \"$ALIVE\"; sleep 300 & echo started >&3; echo '{}'", config_map("a"));
    let (exit, said) = watched(&with_tools(&script), "gatefold check chart", drop);
    assert!(exit == Some(0) && !said.contains("not-built"), "{said}");
}

#[test]
fn endless_output_is_cut_off() {
    with_tools("yes").run("gatefold check chart").exits(1).says("after it printed 256 MiB");
    let chatter =
        with_tools("yes warning | head -n 1000000 >&2; echo 'Error: the cause' >&2; exit 1");
    chatter.run("gatefold check chart").exits(1).says("helm failed: the cause");
}
