//! `gatefold check`.

use super::args::{Check, CheckFormat};
use super::{Verdict, console};
use crate::config::Mode;
use crate::finding::{RuleId, Severity, counted};
use crate::krm::InputError;
use crate::report::{Diagnostic, github, json, sarif, text};
use crate::workspace::{Settings, Target, take_unreadable};

pub fn run(arguments: &Check) -> anyhow::Result<Verdict> {
    let (mut files, packages): (Vec<_>, Vec<_>) =
        arguments.paths.iter().partition(|path| path.is_file());
    files.sort();
    files.dedup();
    let loose = (!files.is_empty()).then(|| Target::of_files(&files));
    let mut checked = Checked::default();
    for target in packages.into_iter().map(|path| Target::read_leniently(path, None)).chain(loose) {
        match target {
            Ok(target) => checked.add(target, &arguments.settings)?,
            Err(error) => checked.unreadable.push(error.downcast()?),
        }
    }
    let Checked { diagnostics: found, unreadable, objects } = checked;
    let diagnostics: Vec<_> =
        unreadable.iter().map(Diagnostic::of_unreadable).chain(found).collect();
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
    if let Some(error) = unreadable.into_iter().next() {
        return Err(error.into());
    }
    Ok(Verdict::failed_if(diagnostics.iter().any(|found| found.severity == Severity::Error)))
}

#[derive(Default)]
struct Checked {
    diagnostics: Vec<Diagnostic>,
    unreadable: Vec<InputError>,
    objects: usize,
}

impl Checked {
    fn add(&mut self, mut target: Target, settings: &Settings) -> anyhow::Result<()> {
        console::log_skipped(&target);
        self.unreadable.extend(take_unreadable(&mut target.input));
        let mut loaded = target.load(settings)?;
        loaded.config.mode = Mode::Check;
        let analysis = loaded.analyse();
        self.objects += analysis.cx.graph.deployed().count();
        self.diagnostics.extend(Diagnostic::all(&analysis.outcome.findings, &loaded.package));
        Ok(())
    }
}

fn summary(diagnostics: &[Diagnostic], objects: usize) -> String {
    let count = |severity, is_fix| {
        diagnostics
            .iter()
            .filter(|found| found.severity == severity && found.is_fix == is_fix)
            .count()
    };
    let is_unjudged =
        |found: &&Diagnostic| (found.rule, found.severity) == (RuleId::Unjudged, Severity::Info);
    let unjudged = match diagnostics.iter().filter(is_unjudged).count() {
        0 => String::new(),
        count => format!(", {count} not judged"),
    };
    format!(
        "checked {}: {}, {}, {}{unjudged}\n",
        counted(objects, "object"),
        counted(count(Severity::Error, false), "error"),
        counted(count(Severity::Error, true), "pending change"),
        counted(count(Severity::Warning, false), "warning"),
    )
}
