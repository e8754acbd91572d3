//! The standard streams.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::finding::{Finding, Severity, counted};
use crate::krm::Package;
use crate::report::{Diagnostic, printable, text};
use crate::workspace::{Analysis, Loaded, Member, Target};

/// Writes to stdout. A reader that has gone, as `head` does, is no error.
pub fn print(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// Prints the user's own text: exactly for a program, and without control characters for a person.
pub fn print_verbatim(text: &str) -> anyhow::Result<()> {
    if !io::stdout().is_terminal() {
        return print(text.as_bytes());
    }
    print(
        text.lines().map(|line| printable(line).into_owned() + "\n").collect::<String>().as_bytes(),
    )
}

/// Writes to stderr, where a failure has nowhere to be reported.
pub fn log(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn stdout_has_colour() -> bool {
    io::stdout().is_terminal() && AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// Writes one line to stderr, as text whatever it holds.
pub fn say(line: &str) {
    log(&format!("{}\n", printable(line)));
}

/// Says so if `path` stands for the packages that `gatefold.toml` lists below it.
pub fn log_listed(path: &Path, members: &[Member]) {
    if members.iter().all(|member| member.path != path) {
        let packages = counted(members.len(), "package");
        say(&format!(
            "taking the {packages} that gatefold.toml lists; only `gatefold lint` reads the rest"
        ));
    }
}

pub fn log_skipped(target: &Target) {
    target.skipped.iter().for_each(|what| say(&format!("skipped {what}")));
}

/// Shows the errors and warnings on stderr, with excerpts.
pub fn log_problems(findings: &[Finding], package: &Package<'_>) {
    let colour =
        io::stderr().is_terminal() && AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    let problems = findings.iter().filter(|found| found.severity != Severity::Info);
    let diagnostics: Vec<_> =
        problems.map(|found| Diagnostic::new(found, package).without_secret()).collect();
    log(&text::with_excerpts(&diagnostics, colour));
}

/// Analyses the package, and shows its problems.
pub fn analyse<'a>(loaded: &'a Loaded<'_>) -> Analysis<'a> {
    let analysis = loaded.analyse();
    log_problems(&analysis.outcome.findings, &loaded.package);
    analysis
}
