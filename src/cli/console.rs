//! The standard streams. Nothing else may write to them, so no secret gets past.

#![expect(clippy::disallowed_methods, reason = "this is their one home")]

use std::cell::RefCell;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::finding::{Finding, Severity};
use crate::krm::Package;
use crate::operations::ErrorFindings;
use crate::printable::{escaped, printable, printable_lines};
use crate::report::{Diagnostic, Print, fleet, text};

thread_local!(static LABEL: RefCell<String> = const { RefCell::new(String::new()) });

/// Writes lines for a person to stdout, with no secret and no command to a CI system.
pub fn print(text: &[u8]) -> anyhow::Result<()> {
    print_escaped(printable_lines(&String::from_utf8_lossy(text)).as_bytes())
}

/// The same, piece by piece.
pub fn stream(write: impl FnOnce(Print<'_>) -> io::Result<()>) -> anyhow::Result<()> {
    stream_escaped(|stdout| write(&mut |lines| stdout.write_all(printable_lines(lines).as_bytes())))
}

/// Writes a format of `report` that programs read. Each of those takes the secrets out of every text
/// as it escapes it, since a search of the whole could break its syntax.
pub fn print_escaped(bytes: &[u8]) -> anyhow::Result<()> {
    stream_escaped(|stdout| stdout.write_all(bytes))
}

/// The same, piece by piece. A reader that has gone, as `head` does, is no error.
pub fn stream_escaped(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout, or to a temporary file"),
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
    let mut text = printable_lines(text);
    LABEL.with_borrow(|label| {
        if !label.is_empty() {
            text = text.split_inclusive('\n').flat_map(|line| [label, line]).collect();
        }
    });
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Starts each line that this thread logs, for work that runs beside other work.
pub fn label_lines(label: &str) {
    LABEL.set(format!("{} | ", printable(label)));
}

pub fn stdout_has_colour() -> bool {
    io::stdout().is_terminal() && AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// Whether stderr is a terminal that this thread has to itself.
pub fn may_draw() -> bool {
    io::stderr().is_terminal() && LABEL.with_borrow(String::is_empty)
}

/// Writes one line to stderr, as text whatever it holds.
pub fn say(line: &str) {
    log(&format!("{}\n", printable(line)));
}

pub fn log_error(error: &anyhow::Error) {
    let lead = if error.is::<ErrorFindings>() { "" } else { "error: " };
    log(&format!("{lead}{}\n", fleet::message(error)));
}

/// Shows the errors and warnings on stderr, with excerpts.
pub fn log_problems(findings: &[Finding], package: &Package<'_>) {
    let colour =
        io::stderr().is_terminal() && AutoStream::choice(&io::stderr()) != ColorChoice::Never;
    let problems = findings.iter().filter(|found| found.severity != Severity::Info);
    let diagnostics: Vec<_> = problems.map(|found| Diagnostic::new(found, package)).collect();
    log(&text::with_excerpts(&diagnostics, colour));
}
