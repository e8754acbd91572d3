//! Measures judging by the Gatekeeper library beside `gator`, and fails if a target is missed.
//!
//! `cargo bench --bench judge -- LIBRARY [PART...]`, where LIBRARY is the folder `library` of a
//! checkout, and a part is `suites`, `pods`, `growth`, `check` or `audit`. `gator` must be on the
//! PATH. `GATEFOLD` may name another build to measure.
#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a report for a person"
)]

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use measure::{Cost, GATEFOLD, Target, measure_child, median, run_once, verdict};
use serde::Deserialize;
use serde_json::{Value, json};
use support::Scratch;
use support::live_pods::replica;
use support::mock::{Mock, holding};
use support::policies::{deployment, policy_with, rego};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match arguments.first().expect("name the library's folder").as_str() {
        "measure" => measure_child(&arguments[1..]),
        library => return compare(library, &arguments[1..]),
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

struct Library {
    folder: String,
    policy: Vec<Value>,
    pods: Vec<Value>,
    scratch: Scratch,
}

/// Samples share names, so each gets a number.
fn numbered(object: &Value, number: usize) -> Value {
    let mut object = object.clone();
    object["metadata"]["name"] =
        format!("{}-{number}", object["metadata"]["name"].as_str().unwrap()).into();
    object
}

/// A shared machine's speed drifts within seconds, so the commands take turns.
fn in_turns<const N: usize>(rounds: usize, exit_code: u8, all: [(&str, &[&str]); N]) -> [Cost; N] {
    let round = |_| all.map(|(_, command)| run_once(command, Path::new("/dev/null"), exit_code));
    let rounds: Vec<_> = (0..rounds).map(round).collect();
    std::array::from_fn(|at| median(all[at].0, rounds.iter().map(|round| round[at])))
}

fn compare(folder: &str, parts: &[String]) -> ExitCode {
    let all = objects_below(folder);
    let of_kind = |kind: &'static str| all.iter().filter(move |it| it["kind"] == kind).cloned();
    let constraints =
        all.iter().filter(|it| it["apiVersion"] == "constraints.gatekeeper.sh/v1beta1");
    let constraints = constraints.zip(0..).map(|(it, number)| numbered(it, number));
    let library = Library {
        folder: folder.to_owned(),
        policy: of_kind("ConstraintTemplate").chain(constraints).collect(),
        pods: of_kind("Pod").collect(),
        scratch: Scratch::new(),
    };
    let all: [(_, fn(&Library) -> _); 5] = [
        ("suites", Library::suites),
        ("pods", Library::pods),
        ("growth", Library::growth),
        ("check", Library::check),
        ("audit", Library::audit),
    ];
    let wanted =
        all.iter().filter(|(name, _)| parts.is_empty() || parts.iter().any(|it| it == name));
    let targets: Vec<_> = wanted.flat_map(|(_, measure)| measure(&library)).collect();
    assert!(!targets.is_empty(), "there is no such part");
    println!();
    verdict(&targets)
}

impl Library {
    fn saved(&self, name: &str, objects: impl Iterator<Item = Value>) -> String {
        self.scratch.write(name, objects.map(|it| format!("---\n{it}\n")).collect::<String>());
        self.scratch.path(name).display().to_string()
    }

    /// No two have the same name, labels or containers.
    fn distinct_pod(&self, number: usize) -> Value {
        let mut pod = numbered(&self.pods[number % self.pods.len()], number);
        pod["metadata"]["namespace"] = "default".into();
        pod["metadata"]["labels"]["app"] = format!("app-{number}").into();
        for container in pod["spec"]["containers"].as_array_mut().into_iter().flatten() {
            container["name"] = format!("app-{number}").into();
        }
        pod
    }

    fn suites(&self) -> Vec<Target> {
        let [gator, cel, rego] = in_turns(
            5,
            0,
            [
                ("gator verify", &["gator", "verify", &format!("{}/...", self.folder)]),
                ("gatefold test", &[&GATEFOLD, "test", &self.folder]),
                (
                    "gatefold test --engine rego",
                    &[&GATEFOLD, "test", &self.folder, "--engine", "rego"],
                ),
            ],
        );
        let speed = gator.cpu / cel.cpu.max(rego.cpu);
        vec![(
            "times gator verify's speed, with the slower engine",
            speed,
            "at least 10",
            speed >= 10.0,
        )]
    }

    fn pods(&self) -> Vec<Target> {
        let policy = &self.saved("policy.yaml", self.policy.iter().cloned());
        let distinct = &self.saved("distinct.yaml", (0..2000).map(|it| self.distinct_pod(it)));
        let replicas = (0..2000).map(|it| numbered(&self.distinct_pod(it / 12), it));
        let replicas = &self.saved("replicas.yaml", replicas);
        let judge = |pods| [&GATEFOLD, "test", policy, "--format", "json", "--objects", pods];
        let [gator] = in_turns(
            1,
            1,
            [(
                "gator test, 2,000 distinct Pods",
                &["gator", "test", "--output", "json", "-f", policy, "-f", distinct],
            )],
        );
        let [distinct, replicas] = in_turns(
            5,
            1,
            [
                ("gatefold test --objects, the same", &judge(distinct)),
                ("gatefold test --objects, 2,000 in twelves", &judge(replicas)),
            ],
        );
        let (speed, share) = (gator.cpu / distinct.cpu, replicas.cpu / distinct.cpu);
        vec![
            ("times gator test's speed on distinct Pods", speed, "at least 20", speed >= 20.0),
            ("of that time for replicas", share, "under 0.6", share < 0.6),
        ]
    }

    fn growth(&self) -> Vec<Target> {
        let policy = &self.saved("policy.yaml", self.policy.iter().cloned());
        let [few, many] = [5_000, 50_000].map(|count| {
            let pods = &self.saved("pods.yaml", (0..count).map(|it| self.distinct_pod(it)));
            let judge = [&GATEFOLD, "test", policy, "--format", "json", "--objects", pods];
            in_turns(1, 1, [(&format!("gatefold test --objects, {count} Pods"), &judge)])[0]
        });
        let growth = many.cpu / few.cpu;
        vec![
            ("MB for 50,000 Pods", many.megabytes, "under 500", many.megabytes < 500.0),
            ("times as long as for 5,000", growth, "at most 12", growth <= 12.0),
        ]
    }

    /// Each template has a constraint, and ten workloads that meet it.
    fn check(&self) -> Vec<Target> {
        let package = |templates: usize, is_for_all: bool| {
            let code = rego("not o.spec.template; msg := \"it has no Pods\"");
            let policies = (0..templates).map(|at| {
                let own = if is_for_all { "*".to_owned() } else { at.to_string() };
                let kinds = "[{apiGroups: [apps], kinds: [Deployment]}]";
                policy_with(&code, &format!("match: {{kinds: {kinds}, namespaces: [team-{own}]}}"))
                    .replace("Rule", &format!("Rule{at}"))
                    .replace("name: rule", &format!("name: rule{at}"))
            });
            let workloads = (0..templates * 10).map(|at| {
                deployment(&format!("web-{at}")).replace("shop", &format!("team-{}", at / 10))
            });
            let folder = format!("{templates}-{is_for_all}");
            let text = policies.chain(workloads).collect::<Vec<_>>().join("---\n");
            self.scratch.write(&format!("{folder}/all.yaml"), text);
            self.scratch.run(&format!("'{}' render {folder}", *GATEFOLD)).ok();
            self.scratch.path(&folder).display().to_string()
        };
        let check = |folder| [&GATEFOLD, "check", "--base", "none", folder];
        let packages =
            [(50, false), (500, false), (50, true), (500, true)].map(|(a, b)| package(a, b));
        let [few, many, ..] = in_turns(
            3,
            0,
            [
                ("check, 50 templates and 500 workloads", &check(&packages[0])),
                ("check, 500 templates and 5,000 workloads", &check(&packages[1])),
                ("the first, where all match", &check(&packages[2])),
                ("the second, where all match", &check(&packages[3])),
            ],
        );
        let growth = many.cpu / few.cpu;
        vec![("times as long to check ten times of both", growth, "at most 12", growth <= 12.0)]
    }

    /// The API server is a stand-in, which makes each page as it is asked for.
    fn audit(&self) -> Vec<Target> {
        const PODS: usize = 150_000;
        let workloads: Vec<_> = (0..PODS / 10).map(|it| self.distinct_pod(it)).collect();
        let rest = holding(self.policy.iter().chain(&workloads[..1]).cloned().collect(), &[]);
        let cluster = Mock::start(move |request| {
            let all = request.line.strip_prefix("GET /api/v1/pods?");
            let Some(query) = all.filter(|query| !query.contains("labelSelector")) else {
                return rest(request);
            };
            let token = query.split([' ', '&']).find_map(|pair| pair.strip_prefix("continue="));
            let from = token.map_or(0, |token| token.parse().unwrap());
            let to = PODS.min(from + 500);
            let next = if to < PODS { to.to_string() } else { String::new() };
            let mut page = json!({"metadata": {"continue": next, "remainingItemCount": PODS - to}});
            page["items"] = (from..to).map(|it| replica(&workloads[it / 10], it % 10)).collect();
            Some((200, String::new(), page))
        });
        let home = cluster.scratch();
        let kubeconfig = &format!("--kubeconfig={}", home.path("../kubeconfig").display());
        let audit = [&GATEFOLD, "audit", kubeconfig, "--ignore=not-enforced", "--format=json"];
        let [cost] = in_turns(1, 1, [("gatefold audit, 150,000 Pods in tens", &audit)]);
        let pages = cluster.requests().iter().filter(|it| it.line.contains("/v1/pods?")).count();
        assert!(pages >= PODS / 500, "it asked for {pages} pages");
        vec![("MB to audit 150,000 Pods", cost.megabytes, "under 300", cost.megabytes < 300.0)]
    }
}
