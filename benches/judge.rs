//! Measures `gatefold test` on the Gatekeeper library beside `gator`, and fails if a target is missed.
//!
//! `cargo bench --bench judge -- LIBRARY`, where LIBRARY is the folder `library` of a checkout.
//! `gator` must be on the PATH. `GATEFOLD` may name another build to measure.
#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a report for a person"
)]

mod measure;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use measure::{measure_child, median, run_once, verdict};
use serde::Deserialize;
use serde_json::Value;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match arguments.first().expect("name the library's folder").as_str() {
        "measure" => measure_child(&arguments[1..]),
        library => return compare(library),
    }
    ExitCode::SUCCESS
}

fn objects_below(folder: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|end| end == "yaml") {
            let text = fs::read_to_string(path).unwrap();
            objects.extend(
                serde_yaml::Deserializer::from_str(&text)
                    .map(|each| Value::deserialize(each).unwrap()),
            );
        }
    }
    objects
}

/// Samples share names, so each gets a number.
fn numbered<'v>(objects: impl Iterator<Item = &'v Value>) -> impl Iterator<Item = Value> {
    objects.cloned().enumerate().map(|(at, mut object)| {
        object["metadata"]["name"] =
            format!("{}-{at}", object["metadata"]["name"].as_str().unwrap()).into();
        object
    })
}

fn save(path: &Path, objects: impl Iterator<Item = Value>) {
    fs::write(path, objects.map(|object| format!("---\n{object}\n")).collect::<String>()).unwrap();
}

fn compare(library: &str) -> ExitCode {
    let gatefold = &std::env::var("GATEFOLD").unwrap_or(env!("CARGO_BIN_EXE_gatefold").into());
    let scratch = tempfile::tempdir().unwrap();
    let [policy, input] = ["policy.yaml", "input.yaml"].map(|name| scratch.path().join(name));
    let all = objects_below(library);
    let of_kind = |kind: &'static str| all.iter().filter(move |object| object["kind"] == kind);
    let constraints =
        all.iter().filter(|object| object["apiVersion"] == "constraints.gatekeeper.sh/v1beta1");
    save(&policy, of_kind("ConstraintTemplate").cloned().chain(numbered(constraints)));

    let below = format!("{library}/...");
    let commands = [
        ("gator verify", &["gator", "verify", &below][..]),
        ("gatefold test", &[gatefold, "test", library]),
        ("gatefold test --engine rego", &[gatefold, "test", library, "--engine", "rego"]),
    ];
    // A shared machine's speed drifts within seconds, so the commands take turns.
    let rounds: Vec<_> =
        (0..5).map(|_| commands.map(|(_, command)| run_once(command, &policy, 0))).collect();
    let [gator, cel, rego] =
        std::array::from_fn(|at| median(commands[at].0, rounds.iter().map(|round| round[at])));

    let judge = [
        gatefold,
        "test",
        policy.to_str().unwrap(),
        "--objects",
        "-",
        "-n",
        "default",
        "--format",
        "json",
    ];
    let [few, many] = [5_000, 50_000].map(|count| {
        save(&input, numbered(of_kind("Pod").cycle().take(count)));
        median(&format!("gatefold test --objects, {count} Pods"), [run_once(&judge, &input, 1)])
    });

    println!();
    let (speed, growth) = (gator.cpu / cel.cpu.max(rego.cpu), many.cpu / few.cpu);
    let targets = [
        ("times gator's speed, with the slower engine", speed, "at least 10", speed >= 10.0),
        ("MB for 50,000 Pods", many.megabytes, "under 500", many.megabytes < 500.0),
        ("times as long as for 5,000", growth, "at most 12", growth <= 12.0),
    ];
    verdict(&targets)
}
