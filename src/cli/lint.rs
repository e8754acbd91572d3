//! `gatefold lint`.

use super::args::Lint;
use super::{Verdict, check, console};
use crate::report::{Collection, Diagnostic, lint};
use crate::workspace::commands::{self, Linted};

pub fn run(arguments: &Lint) -> anyhow::Result<Verdict> {
    let mut found = Collection::default();
    let Linted { scan, objects, unreadable } =
        commands::lint(&arguments.paths, &arguments.settings, &mut found)?;
    for (error, severity) in unreadable {
        let help =
            "correct it, or list it under exclude in gatefold.toml; nothing in it was checked";
        found.add([Diagnostic {
            severity,
            help: help.into(),
            ..Diagnostic::of_unreadable(&error)
        }]);
    }
    check::print(&found.diagnostics, arguments.format, || {
        lint::text(&found, &scan, objects, console::stdout_has_colour())
    })?;
    Ok(Verdict::failed_if(found.errors().next().is_some()))
}
