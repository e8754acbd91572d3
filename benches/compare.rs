//! Measures gatefold beside `yq`, a bare parse and kpt, and fails if a target is missed.
//! `cargo bench` runs it; Mike Farah's `yq` and `kpt` must be on the PATH.
//! `GATEFOLD` may name another build to measure.
#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a report for a person"
)]

#[path = "../tests/support/generate.rs"]
mod generate;
mod measure;

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, ExitCode};

use measure::{Cost, GATEFOLD, measure_child, median, run_once, verdict};

const YQ_EDIT: &str = r#"(.items[] | select(.apiVersion == "constraints.gatekeeper.sh/v1beta1")) |=
    (.metadata.annotations["config.kubernetes.io/depends-on"] = "templates.gatekeeper.sh/ConstraintTemplate/" + (.kind | downcase))"#;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("measure") => measure_child(&arguments[1..]),
        Some("parse") => bare_parse(),
        _ => return compare(),
    }
    ExitCode::SUCCESS
}

fn bare_parse() {
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text).unwrap();
    for event in granit_parser::Parser::new_from_str(&text) {
        std::hint::black_box(event.unwrap());
    }
}

fn mean(runs: Vec<Cost>) -> Cost {
    let of = |figure: fn(&Cost) -> f64| runs.iter().map(figure).sum::<f64>() / runs.len() as f64;
    Cost { cpu: of(|run| run.cpu), wall: of(|run| run.wall), megabytes: of(|run| run.megabytes) }
}

fn compare() -> ExitCode {
    let scratch = tempfile::tempdir().unwrap();
    let save = |name: &str, text: String| {
        fs::write(scratch.path().join(name), text).unwrap();
        scratch.path().join(name)
    };
    let pairs = 10_000_000 / (generate::pairs(1000).len() / 1000);
    let (ten, hundred) =
        (save("10", generate::pairs(pairs)), save("100", generate::pairs(pairs * 10)));
    let myself = std::env::current_exe().unwrap();
    println!("10 MB is {pairs} templates and {pairs} constraints. Each figure is a median.\n");

    // A shared machine's speed drifts within seconds. So the commands take turns, and the short ones
    // are averaged over as long a time as the 100 MB run takes.
    let short_ones = [&[GATEFOLD.as_str()][..], &[myself.to_str().unwrap(), "parse"]];
    let five_turns =
        || (0..5).map(|_| short_ones.map(|command| run_once(command, &ten, 0))).collect::<Vec<_>>();
    let round = |_| {
        let (before, large, after) =
            (five_turns(), run_once(&[GATEFOLD.as_str()], &hundred, 0), five_turns());
        let [ours, parse] =
            [0, 1].map(|at| mean(before.iter().chain(&after).map(|turn| turn[at]).collect()));
        [ours, parse, run_once(&["yq", YQ_EDIT], &ten, 0), large]
    };
    let rounds: Vec<_> = (0..5).map(round).collect();
    let names =
        ["gatefold, 10 MB", "bare parse, 10 MB", "yq, depends-on only, 10 MB", "gatefold, 100 MB"];
    let [ours, parse, yq, large] =
        std::array::from_fn(|at| median(names[at], rounds.iter().map(|round| round[at])));
    let small = save("small", generate::pairs(10));
    let small =
        median("gatefold, 20 objects", (0..31).map(|_| run_once(&[GATEFOLD.as_str()], &small, 0)));

    for (name, text, exit_code) in [
        ("20,000 constraints of one kind", generate::one_kind(20_000), 0),
        ("5,000 templates with near-miss names", generate::near_misses(5_000), 1),
        ("a depends-on chain of 10,000", generate::chain(10_000), 0),
        ("one 5 MB scalar", generate::one_scalar(5_000_000), 0),
        ("JSON on one line", generate::json_on_one_line(&generate::pairs(pairs)), 0),
    ] {
        let (name, input) =
            (format!("{name} ({:.1} MB)", text.len() as f64 / 1e6), save("shape", text));
        median(&name, (0..3).map(|_| run_once(&[GATEFOLD.as_str()], &input, exit_code)));
    }
    let second_run = |name: &str, text: String| {
        let first = Command::new(GATEFOLD.as_str())
            .stdin(File::open(save("shape", text)).unwrap())
            .output();
        let input = save("shape", String::from_utf8(first.unwrap().stdout).unwrap());
        median(
            &format!("a second run, {name}"),
            (0..5).map(|_| run_once(&[GATEFOLD.as_str()], &input, 0)),
        )
    };
    second_run("10 MB", generate::pairs(pairs));
    let few = second_run("2,000 mutators and their webhook", generate::mutators(2_000));
    let many = second_run("20,000 mutators and their webhook", generate::mutators(20_000));
    let nothing = save("nothing", String::new());
    let on_files = |command: &[&str]| {
        let folder = five_thousand_files();
        let exit_code = command.contains(&"check").into();
        run_once(&[command, &[folder.path().to_str().unwrap()]].concat(), &nothing, exit_code)
    };
    for command in ["check", "lint"] {
        median(
            &format!("gatefold {command}, 5,000 files"),
            (0..3).map(|_| on_files(&[GATEFOLD.as_str(), command])),
        );
    }
    let render = median(
        "gatefold render, 5,000 files",
        (0..3).map(|_| on_files(&[GATEFOLD.as_str(), "render"])),
    );
    let kpt = median(
        "kpt fn eval --exec cat, 5,000 files",
        (0..3).map(|_| on_files(&["kpt", "fn", "eval", "--exec", "cat"])),
    );

    println!();
    let targets = [
        ("times yq's speed", yq.cpu / ours.cpu, "at least 12", yq.cpu / ours.cpu >= 12.0),
        (
            "of yq's memory",
            ours.megabytes / yq.megabytes,
            "at most a fifteenth",
            ours.megabytes / yq.megabytes <= 1.0 / 15.0,
        ),
        (
            "times as long for 100 MB",
            large.cpu / ours.cpu,
            "at most 12",
            large.cpu / ours.cpu <= 12.0,
        ),
        (
            "times as long for ten times the mutators",
            many.cpu / few.cpu,
            "at most 15",
            many.cpu / few.cpu <= 15.0,
        ),
        ("ms for 20 objects", small.wall * 1e3, "under 10", small.wall < 0.01),
    ];
    let verdict = verdict(&targets);
    println!("{:>7.3} times a bare parse", ours.cpu / parse.cpu);
    println!(
        "{:>7.3} times the speed of kpt's pass over the files, by the clock",
        kpt.wall / render.wall
    );
    verdict
}

fn five_thousand_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..2_500 {
        let (kind, policy) = (generate::kind(number), folder.path().join(format!("p{number}")));
        fs::create_dir(&policy).unwrap();
        fs::write(policy.join("template.yaml"), generate::template(&kind, None)).unwrap();
        fs::write(policy.join("constraint.yaml"), generate::constraint(&kind, number, None))
            .unwrap();
    }
    folder
}
