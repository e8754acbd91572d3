//! The standard streams. Nothing else may write to them, so no secret gets past.

#![expect(clippy::disallowed_methods, reason = "this is their one home")]

use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::finding::{Finding, Severity};
use crate::krm::Package;
use crate::printable::{escaped, printable, printable_lines};
use crate::report::{Diagnostic, text};
use crate::workspace::{Analysis, Loaded, Target};

/// Writes lines for a person to stdout, with no secret and no command to a CI system.
pub fn print(text: &[u8]) -> anyhow::Result<()> {
    print_escaped(printable_lines(&String::from_utf8_lossy(text)).as_bytes())
}

/// Writes a format of `report` that programs read. Each of those takes the secrets out of every text
/// as it escapes it, since a search of the whole could break its syntax.
pub fn print_escaped(bytes: &[u8]) -> anyhow::Result<()> {
    stream_escaped(|stdout| stdout.write_all(bytes)).context("cannot write to stdout")
}

/// The same, piece by piece. A reader that has gone, as `head` does, is no error.
pub fn stream_escaped(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints the manifests or the patch that was asked for: exactly for a program, and without control
/// characters for a person.
pub fn print_verbatim(text: &str) -> anyhow::Result<()> {
    if !io::stdout().is_terminal() {
        return print_escaped(text.as_bytes());
    }
    let lines = text.lines().map(|line| escaped(line).into_owned() + "\n");
    print_escaped(lines.collect::<String>().as_bytes())
}

/// Like [`print`] to stderr, where a failure has nowhere to be reported.
pub fn log(text: &str) {
    let _ = io::stderr().write_all(printable_lines(text).as_bytes());
}

pub fn stdout_has_colour() -> bool {
    io::stdout().is_terminal() && AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub fn stderr_is_terminal() -> bool {
    io::stderr().is_terminal()
}

/// Writes one line to stderr, as text whatever it holds.
pub fn say(line: &str) {
    log(&format!("{}\n", printable(line)));
}

pub fn log_skipped(target: &Target) {
    target.skipped.iter().for_each(|what| say(&format!("skipped {what}")));
}

/// Shows the errors and warnings on stderr, with excerpts.
pub fn log_problems(findings: &[Finding], package: &Package<'_>) {
    let colour =
        io::stderr().is_terminal() && AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    let problems = findings.iter().filter(|found| found.severity != Severity::Info);
    let diagnostics: Vec<_> = problems.map(|found| Diagnostic::new(found, package)).collect();
    log(&text::with_excerpts(&diagnostics, colour));
}

/// Analyses the package, and shows its problems.
pub fn analyse<'a>(loaded: &'a Loaded<'_>) -> Analysis<'a> {
    let analysis = loaded.analyse();
    log_problems(&analysis.outcome.findings, &loaded.package);
    analysis
}
