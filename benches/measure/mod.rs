//! What one run of a command costs. A benchmark passes its argument `measure` to [`measure_child`].

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

pub static GATEFOLD: LazyLock<String> = LazyLock::new(|| {
    std::env::var("GATEFOLD").unwrap_or_else(|_| env!("CARGO_BIN_EXE_gatefold").to_owned())
});

#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
    pub megabytes: f64,
}

/// Runs in a process of its own, whose children's usage is then this one command's.
pub fn measure_child(command: &[String]) {
    let start = Instant::now();
    let status = Command::new(&command[0])
        .args(&command[1..])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    let code = status.expect("the program should be on the PATH").code().unwrap();
    let (wall, usage) =
        (start.elapsed().as_secs_f64(), getrusage(UsageWho::RUSAGE_CHILDREN).unwrap());
    let cpu = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    let bytes = usage.max_rss() as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    println!("{code} {cpu} {wall} {}", bytes / 1e6);
}

pub fn run_once(command: &[&str], input: &Path, exit_code: u8) -> Cost {
    let mut measure = Command::new(std::env::current_exe().unwrap());
    let output = measure
        .arg("measure")
        .args(command)
        .stdin(File::open(input).unwrap())
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    let figures: Vec<f64> = String::from_utf8(output.stdout)
        .unwrap()
        .split_whitespace()
        .map(|word| word.parse().unwrap())
        .collect();
    assert_eq!(figures.first(), Some(&f64::from(exit_code)), "the exit code of {command:?}");
    Cost { cpu: figures[1], wall: figures[2], megabytes: figures[3] }
}

pub fn median(name: &str, runs: impl IntoIterator<Item = Cost>) -> Cost {
    let runs: Vec<_> = runs.into_iter().collect();
    let middle = |figure: fn(&Cost) -> f64| {
        let mut figures: Vec<_> = runs.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };
    let cost = Cost {
        cpu: middle(|run| run.cpu),
        wall: middle(|run| run.wall),
        megabytes: middle(|run| run.megabytes),
    };
    println!(
        "{name:<52} {:>8.3} s CPU {:>8.3} s wall {:>7.1} MB",
        cost.cpu, cost.wall, cost.megabytes
    );
    cost
}

/// What a figure is, the figure, its target, and whether that is met.
pub type Target = (&'static str, f64, &'static str, bool);

pub fn verdict(targets: &[Target]) -> ExitCode {
    for &(what, figure, target, is_met) in targets {
        println!("{figure:>7.3} {what} ({target}: {})", if is_met { "met" } else { "MISSED" });
    }
    ExitCode::from(u8::from(targets.iter().any(|target| !target.3)))
}
