//! `gatefold` with no command: the KRM function.

use std::io::{self, IsTerminal};

use anyhow::bail;

use super::args::Settings;
use super::target::{self, STDIN};
use super::{Verdict, console};
use crate::finding::Severity;
use crate::krm::{Form, Input, Package, Source, write};
use crate::pipeline;
use crate::report::{results, text};
use crate::rules::Context;

pub struct Answer {
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub verdict: Verdict,
}

pub fn run(settings: &Settings) -> anyhow::Result<Verdict> {
    if io::stdin().is_terminal() {
        bail!("with no command, gatefold reads a ResourceList on stdin; see `gatefold --help`");
    }
    let answer = answer(target::read_stdin()?, settings)?;
    console::log(&answer.stderr);
    console::print(&answer.stdout)?;
    Ok(answer.verdict)
}

pub fn answer(bytes: Vec<u8>, settings: &Settings) -> anyhow::Result<Answer> {
    let source = Source::parse(STDIN.to_owned(), None, bytes)?;
    if source.encoding.is_utf16() {
        bail!(source.error(0, "not UTF-8 but UTF-16; `gatefold render -` reads that"));
    }
    let (encoding, style) = (source.encoding, source.tree.style());
    let input = Input::new(Form::Stream, vec![source]);
    let package = Package::read(&input)?;
    let config = target::configure(&package, settings)?;
    let outcome = pipeline::run(&Context::new(&package, &config, "."));
    let verdict = Verdict::failed_if(outcome.has_failed());
    // kustomize drops `results` and shows only stderr.
    let problems = outcome.findings.iter().filter(|finding| finding.severity != Severity::Info);
    let stderr = problems.map(|finding| text::one_line(finding, &package)).collect();
    let has_results = package
        .resource_list
        .is_some_and(|(_, list)| !outcome.findings.is_empty() || list.get("results").is_some());
    let results = has_results.then(|| results::results(&outcome.findings, &package, style));
    let stdout = encoding.encode(write::stream(&package, outcome.changes, results)?);
    Ok(Answer { stdout, stderr, verdict })
}
