//! `gatefold check`.

use super::args::{Check, CheckFormat};
use super::{Verdict, console};
use crate::config::Mode;
use crate::finding::{Finding, RuleId, Severity, counted};
use crate::krm::{InputError, RelPath};
use crate::report::{Collection, Diagnostic, github, json, sarif, text};
use crate::rules::{Concern, Context};
use crate::workspace::{Built, Repository, Settings, Target, take_unreadable};

pub fn run(arguments: &Check) -> anyhow::Result<Verdict> {
    let (mut files, folders): (Vec<_>, Vec<_>) =
        arguments.paths.iter().partition(|path| path.is_file());
    files.sort();
    files.dedup();
    let mut members = Vec::new();
    for path in folders {
        let listed = Repository::around(path)?.members(path)?;
        console::log_listed(path, &listed);
        members.extend(listed);
    }
    let loose = (!files.is_empty()).then(|| Target::of_files(&files));
    let mut checked = Checked::default();
    for target in
        members.into_iter().map(|member| Target::read_leniently(member, None)).chain(loose)
    {
        match target {
            Ok(target) => checked.add(target, &arguments.settings)?,
            Err(error) => checked.unreadable.push(error.downcast()?),
        }
    }
    let Checked { mut found, unreadable, objects } = checked;
    found.diagnostics.splice(..0, unreadable.iter().map(Diagnostic::of_unreadable));
    print(&found.diagnostics, arguments.format, || {
        let summary = format!("checked {}: {}\n", counted(objects, "object"), found.counts(true));
        text::with_excerpts(&found.diagnostics, console::stdout_has_colour()) + &summary
    })?;
    if let Some(error) = unreadable.into_iter().next() {
        return Err(error.into());
    }
    let has_failed = found.errors().next().is_some();
    if has_failed
        && found.errors().all(is_about_layout)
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
    text: impl FnOnce() -> String,
) -> anyhow::Result<()> {
    let report = match format {
        CheckFormat::Text => return console::print(text().as_bytes()),
        CheckFormat::Json => json::findings(diagnostics),
        CheckFormat::Github => github::annotations(diagnostics),
        CheckFormat::Sarif => sarif::log(diagnostics),
    };
    console::print_escaped(report.as_bytes())
}

/// Copies in different folders are duplicates only if the folders are one package.
fn is_about_layout(error: &Diagnostic) -> bool {
    let folder = |file: &str| file.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let is_across_folders = || {
        error
            .related
            .as_ref()
            .is_some_and(|other| folder(&other.file) != folder(&error.location.file))
    };
    error.rule.concern() == Concern::Layout
        || (error.rule == RuleId::DuplicateObject && is_across_folders())
}

#[derive(Default)]
struct Checked {
    found: Collection,
    unreadable: Vec<InputError>,
    objects: usize,
}

impl Checked {
    fn add(&mut self, mut target: Target, settings: &Settings) -> anyhow::Result<()> {
        console::log_skipped(&target);
        self.unreadable.extend(take_unreadable(&mut target.input));
        let builds = target.build_all(settings)?;
        let is_built = builds.iter().any(|built| built.is_whole);
        let mut loaded = target.load(settings)?;
        loaded.config.mode = Mode::Check;
        loaded.config.ignore.extend((!builds.is_empty()).then_some(RuleId::NothingChecked));
        let mut analysis = loaded.analyse();
        if is_built {
            analysis
                .outcome
                .findings
                .retain(|finding| !is_settled_by_the_build(finding, &analysis.cx));
        } else {
            self.objects += analysis.cx.graph.deployed().count();
        }
        self.found.add(Diagnostic::all(&analysis.outcome.findings, &loaded.package));
        for Built { target, is_whole } in builds {
            let mut built = target.load(settings)?;
            built.config.mode = Mode::Check;
            built.config.keep_to_faults(true);
            let built_analysis = built.analyse();
            if is_whole || analysis.cx.graph.deployed().next().is_none() {
                self.objects += built_analysis.cx.graph.deployed().count();
            }
            self.found.add(Diagnostic::all(&built_analysis.outcome.findings, &built.package));
        }
        Ok(())
    }
}

/// What is wrong with a listed file may be put right by a patch or a base. Only an error in a folder
/// that stands alone stays, since `render` would stop at it.
fn is_settled_by_the_build(finding: &Finding, cx: &Context<'_>) -> bool {
    let file = finding.place.object().and_then(|ix| cx.package[ix].file.as_ref());
    let reaches_outside = || {
        cx.graph
            .kustomizations
            .built_with(&RelPath::default())
            .iter()
            .any(|found| found.reaches_outside())
    };
    matches!(finding.rule.concern(), Concern::Fault | Concern::Applier)
        && file.is_some_and(|file| cx.graph.listing.reaches(file))
        && (finding.severity != Severity::Error || reaches_outside())
}
