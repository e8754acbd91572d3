//! `gatefold check`.

use super::args::{Check, CheckFormat};
use super::{Verdict, console};
use crate::finding::counted;
use crate::report::{self, Collection, Diagnostic, github, json, sarif, text};
use crate::workspace::commands::{self, Bases, Checked};

pub fn run(arguments: &Check) -> anyhow::Result<Verdict> {
    let mut found = Collection::default();
    let Checked { unreadable, objects, bases } = commands::check(
        &arguments.paths,
        arguments.change.base(),
        &arguments.settings,
        &mut found,
    )?;
    found.diagnostics.splice(..0, unreadable.iter().map(Diagnostic::of_unreadable));
    print(&found.diagnostics, arguments.format, &bases, |base| {
        let summary =
            format!("{base}checked {}: {}\n", counted(objects, "object"), found.counts(true));
        text::with_excerpts(&found.diagnostics, console::stdout_has_colour()) + &summary
    })?;
    if let Some(error) = unreadable.into_iter().next() {
        return Err(error.into());
    }
    let has_failed = found.errors().next().is_some();
    if has_failed
        && found.errors().all(Diagnostic::is_about_layout)
        && matches!(arguments.format, CheckFormat::Text)
    {
        console::say(
            "note: these are about layout; `gatefold lint` looks for faults only, in any layout",
        );
    }
    Ok(Verdict::failed_if(has_failed))
}

pub fn print(
    diagnostics: &[Diagnostic],
    format: CheckFormat,
    bases: &Bases,
    text: impl FnOnce(&str) -> String,
) -> anyhow::Result<()> {
    let base = report::base_line(bases.iter().map(String::as_str));
    let report = match format {
        CheckFormat::Text => return console::print(text(&base).as_bytes()),
        CheckFormat::Json => json::findings(diagnostics),
        CheckFormat::Github => github::annotations(diagnostics),
        CheckFormat::Sarif => sarif::log(diagnostics),
    };
    if !bases.is_empty() {
        console::log(&base);
    }
    console::print_escaped(report.as_bytes())
}
