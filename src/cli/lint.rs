//! `gatefold lint`.

use super::args::Lint;
use super::{Verdict, check, console};
use crate::config::Mode;
use crate::finding::{RuleId, Severity};
use crate::krm::InputError;
use crate::report::{Collection, Diagnostic, lint};
use crate::workspace::{Repository, Scan, Target};

pub fn run(arguments: &Lint) -> anyhow::Result<Verdict> {
    let scan = Scan::of(&arguments.paths)?;
    let (mut found, mut objects) = (Collection::default(), 0);
    let mut unreadable = scan.unreadable.clone();
    for unit in &scan.units {
        let linted = unit.lint(&arguments.settings, |analysis, count| {
            objects += count;
            found.add(Diagnostic::all(&analysis.outcome.findings, analysis.cx.package));
        });
        // One package's broken configuration does not keep the others from being read.
        if let Err(error) = linted {
            unreadable.push((error.downcast::<InputError>()?, Severity::Error));
        }
    }
    let path = arguments.paths.first().cloned().unwrap_or_default();
    let whole = Target::empty(&path, &Repository::around(&path)?)?;
    let mut loaded = whole.load(&arguments.settings.unsplit())?;
    let config = loaded.config.clone();
    for (error, severity) in
        unreadable.iter().filter(|_| !config.ignore.contains(&RuleId::UnreadableFile))
    {
        let severity = if config.fails_on_warning(RuleId::UnreadableFile) {
            Severity::Error
        } else {
            *severity
        };
        let help =
            "correct it, or list it under exclude in gatefold.toml; nothing in it was checked"
                .into();
        found.add([Diagnostic { severity, help, ..Diagnostic::of_unreadable(error) }]);
    }
    if objects == 0 && found.diagnostics.is_empty() {
        loaded.config.mode = Mode::Check;
        found.add(Diagnostic::all(&loaded.analyse().outcome.findings, &loaded.package));
    }
    check::print(&found.diagnostics, arguments.format, || {
        lint::text(&found, &scan, objects, console::stdout_has_colour())
    })?;
    Ok(Verdict::failed_if(found.errors().next().is_some()))
}
