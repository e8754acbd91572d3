//! `gatefold lint`.

use super::args::Lint;
use super::{Verdict, check, console};
use crate::report::{Collection, lint};
use crate::workspace::commands;

pub fn run(arguments: &Lint) -> anyhow::Result<Verdict> {
    let mut found = Collection::default();
    let linted =
        commands::lint(&arguments.paths, arguments.change.base(), &arguments.settings, &mut found)?;
    found.add(lint::of_files(&linted));
    check::print(&found.diagnostics, arguments.format, &linted.bases, |base| {
        lint::text(&found, &linted, base, console::stdout_has_colour())
    })?;
    Ok(Verdict::failed_if(found.errors().next().is_some()))
}
