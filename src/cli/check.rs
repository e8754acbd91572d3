//! `gatefold check`.

use super::args::{Check, CheckFormat};
use super::{Verdict, console};
use crate::config::Mode;
use crate::finding::{Severity, counted};
use crate::report::{Diagnostic, github, json, sarif, text};
use crate::workspace::Target;

pub fn run(arguments: &Check) -> anyhow::Result<Verdict> {
    let (mut files, packages): (Vec<_>, Vec<_>) =
        arguments.paths.iter().partition(|path| path.is_file());
    files.sort();
    files.dedup();
    let loose = (!files.is_empty()).then(|| Target::of_files(&files));
    let (mut diagnostics, mut objects) = (Vec::new(), 0);
    for target in packages.into_iter().map(|path| Target::read(path)).chain(loose) {
        let target = target?;
        console::log_skipped(&target);
        let mut loaded = target.load(&arguments.settings)?;
        loaded.config.mode = Mode::Check;
        let analysis = loaded.analyse();
        objects += analysis.cx.graph.deployed().count();
        diagnostics.extend(Diagnostic::all(&analysis.outcome.findings, &loaded.package));
    }
    let report = match arguments.format {
        CheckFormat::Text => {
            text::with_excerpts(&diagnostics, console::stdout_has_colour())
                + &summary(&diagnostics, objects)
        }
        CheckFormat::Json => json::findings(&diagnostics),
        CheckFormat::Github => github::annotations(&diagnostics),
        CheckFormat::Sarif => sarif::log(&diagnostics),
    };
    console::print(report.as_bytes())?;
    Ok(Verdict::failed_if(diagnostics.iter().any(|found| found.severity == Severity::Error)))
}

fn summary(diagnostics: &[Diagnostic], objects: usize) -> String {
    let count = |severity, is_fix| {
        diagnostics
            .iter()
            .filter(|found| found.severity == severity && found.is_fix == is_fix)
            .count()
    };
    format!(
        "checked {}: {}, {}, {}\n",
        counted(objects, "object"),
        counted(count(Severity::Error, false), "error"),
        counted(count(Severity::Error, true), "pending change"),
        counted(count(Severity::Warning, false), "warning"),
    )
}
