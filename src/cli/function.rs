//! `gatefold` with no command: the KRM function.

use std::io::{self, IsTerminal};

use anyhow::bail;

use super::{Verdict, console};
use crate::finding::Severity;
use crate::krm::write;
use crate::report::{results, text};
use crate::workspace::{self, STDIN, Settings, Target, commands};

pub struct Answer {
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub verdict: Verdict,
}

pub fn run(settings: &Settings) -> anyhow::Result<Verdict> {
    if io::stdin().is_terminal() {
        bail!("with no command, gatefold reads a ResourceList on stdin; see `gatefold --help`");
    }
    let answer = answer(workspace::read_stdin()?, settings)?;
    console::log(&answer.stderr);
    console::print_escaped(&answer.stdout)?;
    Ok(answer.verdict)
}

pub fn answer(bytes: Vec<u8>, settings: &Settings) -> anyhow::Result<Answer> {
    let target = Target::stream(STDIN.to_owned(), bytes)?;
    let source = &target.input.sources[0];
    if source.encoding.is_utf16() {
        bail!(source.error(0, "not UTF-8 but UTF-16; `gatefold render -` reads that"));
    }
    commands::function::answer(&target, settings, |package, mut outcome| {
        // kustomize drops `results` and shows only stderr.
        let problems = outcome.findings.iter().filter(|finding| finding.severity != Severity::Info);
        let stderr = problems.map(|finding| text::one_line(finding, package)).collect();
        let has_results = package
            .resource_list
            .is_some_and(|(_, list)| !outcome.findings.is_empty() || list.get("results").is_some());
        let results =
            has_results.then(|| results::results(&outcome.findings, package, source.tree.style()));
        let verdict = Verdict::failed_if(outcome.has_failed());
        // The output is not parsed again: that would halve the speed, and the host parses it anyway.
        let text = write::stream(package, outcome.take_changes(|_| true), results)?;
        Ok(Answer { stdout: source.encoding.encode(text), stderr, verdict })
    })
}
