//! `gatefold lint`.

use super::args::Lint;
use super::{Verdict, check, console};
use crate::report::{Collection, Diagnostic, lint};
use crate::workspace::commands::{self, Linted};

pub fn run(arguments: &Lint) -> anyhow::Result<Verdict> {
    let mut found = Collection::default();
    let Linted { scan, objects, bases, unreadable } =
        commands::lint(&arguments.paths, arguments.change.base(), &arguments.settings, &mut found)?;
    for (error, severity) in unreadable {
        let help =
            "correct it, or list it under exclude in gatefold.toml; nothing in it was checked";
        found.add([Diagnostic {
            severity,
            help: help.into(),
            ..Diagnostic::of_unreadable(&error)
        }]);
    }
    check::print(&found.diagnostics, arguments.format, &bases, |base| {
        lint::text(&found, &scan, objects, base, console::stdout_has_colour())
    })?;
    Ok(Verdict::failed_if(found.errors().next().is_some()))
}
