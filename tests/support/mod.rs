//! What all the test programs share: a scratch folder to run commands in, and small manifests.
#![allow(dead_code, reason = "each test program uses its own part")]

pub mod argocd;
pub mod cel;
pub mod changes;
pub mod cluster;
pub mod example;
pub mod flux;
pub mod gatekeeper;
pub mod generate;
pub mod lenient;
pub mod live_pods;
pub mod manifests;
pub mod mock;
pub mod policies;
pub mod probes;
pub mod rego;
pub mod schemas;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use serde::Deserialize;
use serde_json::Value;

pub const GATEFOLD: &str = env!("CARGO_BIN_EXE_gatefold");
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "\n--- stdout\n{:.3000}\n--- stderr\n{:.30000}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "{text:?} is not in:\n{:.6000}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in:\n{:.6000}", self.all());
        self
    }

    pub fn objects(&self) -> Vec<Value> {
        objects(&self.stdout)
    }

    /// Each finding of a report in JSON, as `SEVERITY RULE FILE:LINE`.
    pub fn findings(&self) -> Vec<String> {
        let report = self.objects().remove(0);
        let brief = |found: &Value| {
            let (severity, rule, at) = (&found["severity"], &found["rule"], &found["location"]);
            format!("{severity} {rule} {}:{}", at["file"], at["line"]).replace('"', "")
        };
        report["findings"].as_array().unwrap().iter().map(brief).collect()
    }
}

/// A temporary working directory. Commands run in it with this build of gatefold first on the PATH,
/// and with a home and a kubeconfig that are not the user's.
pub struct Scratch {
    folder: tempfile::TempDir,
    pub env: BTreeMap<&'static str, OsString>,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("work")).unwrap();
        let env = BTreeMap::from([
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", folder.path().join("home").into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("KUBECONFIG", folder.path().join("kubeconfig").into()),
        ]);
        let mut scratch = Self { folder, env };
        scratch.put_first_on_path(Path::new(GATEFOLD).parent().unwrap());
        scratch
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch
    }

    /// A copy of a folder of `tests/cases`.
    pub fn case(folder: &str) -> Self {
        let scratch = Self::new();
        scratch.copy_in(&repository().join("tests/cases").join(folder), ".");
        scratch
    }

    pub fn put_first_on_path(&mut self, folder: &Path) {
        let rest: Vec<_> = std::env::split_paths(&self.env["PATH"]).collect();
        self.env.insert(
            "PATH",
            std::env::join_paths([folder.to_owned()].into_iter().chain(rest)).unwrap(),
        );
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("work").join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path))
            .unwrap_or_else(|error| panic!("{path}: {error}; there are {:?}", self.names(".")))
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{old:?} is not in {path}");
        self.write(path, self.read(path).replace(old, new));
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub fn copy_in(&self, from: &Path, to: &str) {
        for (path, bytes) in files_below(from) {
            self.write(&format!("{to}/{path}"), bytes);
        }
    }

    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        files_below(&self.path(folder))
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }

    #[track_caller]
    pub fn object(&self, path: &str) -> Value {
        objects(&self.read(path)).remove(0)
    }

    /// The objects of each manifest below `folder`, as an independent parser reads them.
    pub fn objects_by_file(&self, folder: &str) -> BTreeMap<String, Vec<Value>> {
        let manifests = self.files(folder).into_iter().filter(|(path, _)| {
            [".yaml", ".yml", ".json", "Kptfile"].iter().any(|end| path.ends_with(end))
        });
        manifests.map(|(path, bytes)| (path, objects(&String::from_utf8(bytes).unwrap()))).collect()
    }

    /// Splits `command` into words as a shell would, but runs no shell.
    pub fn run(&self, command: &str) -> Run {
        self.pipe("", command)
    }

    pub fn pipe(&self, stdin: impl Into<Vec<u8>>, command: &str) -> Run {
        let words = shlex::split(command).unwrap();
        let mut process = assert_cmd::Command::new(&words[0]);
        process.args(&words[1..]).envs(&self.env).current_dir(self.path(".")).write_stdin(stdin);
        let output = process.timeout(Duration::from_secs(600)).output();
        let output = output
            .unwrap_or_else(|error| panic!("this test needs {} on the PATH: {error}", words[0]));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// For a process that the test ends itself.
    pub fn command(&self, command: &str) -> std::process::Command {
        let words = shlex::split(command).unwrap();
        let mut process = std::process::Command::new(&words[0]);
        process.args(&words[1..]).envs(&self.env).current_dir(self.path("."));
        process
    }

    pub fn shell(&self, script: &str) -> Run {
        self.run(&format!("sh -ec {}", shlex::try_quote(script).unwrap()))
    }

    #[cfg(unix)]
    pub fn write_program(&self, path: &str, script: &str) {
        self.write(&format!("{path}.text"), format!("#!/bin/sh\n{script}\n"));
        // Written by a child: a file that this process holds open may be busy in another test's fork.
        self.shell(&format!("cp {path}.text {path}; chmod +x {path}; rm {path}.text")).ok();
    }
}

fn files_below(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = walkdir::WalkDir::new(root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
    files.map(|file| (name(file.path()), fs::read(file.path()).unwrap())).collect()
}

/// Runs the function on `input`.
pub fn function(input: &str, flags: &str) -> Run {
    Scratch::new().pipe(input, &format!("gatefold {flags}"))
}

/// The objects of a stream, with lists opened and merges made.
#[track_caller]
pub fn objects(text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for document in serde_yaml::Deserializer::from_str(text.trim_start_matches('\u{feff}')) {
        let mut value = serde_yaml::Value::deserialize(document)
            .unwrap_or_else(|error| panic!("{error} in:\n{text}"));
        value.apply_merge().unwrap();
        match serde_json::to_value(value).unwrap() {
            Value::Null => {}
            Value::Object(mut list) if list.contains_key("items") => {
                objects.extend(list["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
            }
            object => objects.push(object),
        }
    }
    objects
}

#[track_caller]
pub fn named<'v>(objects: &'v [Value], name: &str) -> &'v Value {
    objects
        .iter()
        .find(|object| object["metadata"]["name"] == name)
        .unwrap_or_else(|| panic!("no object is named {name}"))
}

pub fn annotation<'v>(object: &'v Value, key: &str) -> Option<&'v str> {
    object["metadata"]["annotations"][key].as_str()
}

pub fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap()).collect()
}

/// The API server's own test of a list of admission rules against one request.
pub fn rules_match(rules: &Value, group: &str, request: &str) -> bool {
    fn split(entry: &str) -> (&str, &str) {
        entry.split_once('/').unwrap_or((entry, ""))
    }
    let (resource, subresource) = split(request);
    rules.as_array().into_iter().flatten().any(|rule| {
        strings(&rule["apiGroups"]).iter().any(|own| ["*", group].contains(own))
            && strings(&rule["resources"])
                .into_iter()
                .map(split)
                .any(|own| ["*", resource].contains(&own.0) && ["*", subresource].contains(&own.1))
    })
}

pub fn matches_restricted(rules: &Value) -> bool {
    let restricted = [
        ("", "nodes"),
        ("", "persistentvolumes"),
        ("certificates.k8s.io", "certificatesigningrequests"),
        ("authentication.k8s.io", "tokenreviews"),
    ];
    let subresources = ["", "/status", "/proxy", "/scale", "/approval"];
    restricted.iter().any(|(group, name)| {
        subresources.iter().any(|sub| rules_match(rules, group, &format!("{name}{sub}")))
    })
}

/// The same random cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

/// Each verdict of `cases/statuses.yaml`, and an object with that status.
pub fn statuses() -> Vec<(String, Value)> {
    let rows: Vec<Value> = serde_yaml::from_str(include_str!("../cases/statuses.yaml")).unwrap();
    let entry = |row: Value| {
        let mut metadata = serde_json::json!({"uid": "u", "generation": 2});
        row.get("deleted").inspect(|&time| metadata["deletionTimestamp"] = time.clone());
        let kind = row["kind"].as_str().unwrap_or("ConstraintTemplate");
        (
            row["is"].as_str().unwrap().to_owned(),
            serde_json::json!({"kind": kind, "metadata": metadata, "status": row["status"]}),
        )
    };
    rows.into_iter().map(entry).collect()
}
