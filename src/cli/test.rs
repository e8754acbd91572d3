//! `gatefold test`.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::args::{Test, TestEngine, TestFormat};
use super::listeners::Console;
use super::{Verdict, console};
use crate::finding::{counted, listing};
use crate::gatekeeper::code::Engine;
use crate::graph::Graph;
use crate::report::cases;
use crate::report::verdicts::{Format, Verdicts};
use crate::testing::{Manifests, Outcome, run_suites};
use crate::workspace::suites::Suites;
use crate::workspace::{Loaded, Settings, commands};

pub fn run(arguments: &Test) -> anyhow::Result<Verdict> {
    let engine = match arguments.engine {
        TestEngine::Cel => Engine::Cel,
        TestEngine::Rego => Engine::Rego,
    };
    let run = if arguments.objects.is_empty() { suites } else { objects };
    match run(arguments, engine)? {
        Outcome::Unjudged => bail!("not everything could be judged, so this is no pass"),
        outcome => Ok(Verdict::failed_if(outcome == Outcome::Failed)),
    }
}

fn print(report: &str, format: TestFormat) -> anyhow::Result<()> {
    match format {
        TestFormat::Text => console::print(report.as_bytes()),
        TestFormat::Json | TestFormat::Junit => console::print_escaped(report.as_bytes()),
    }
}

fn named(paths: &[PathBuf]) -> String {
    listing(paths.iter().map(|path| path.display()), "or")
}

fn suites(arguments: &Test, engine: Engine) -> anyhow::Result<Outcome> {
    let suites = Suites::find(&arguments.paths, &arguments.settings)?;
    let cases = run_suites(&suites, engine);
    if cases.is_empty() {
        bail!(
            "found no gator suite with a test in {}; to judge manifests, give --objects",
            named(&arguments.paths)
        );
    }
    let report = match arguments.format {
        TestFormat::Text => cases::text(&cases, console::stdout_has_colour()),
        TestFormat::Json => cases::json(&cases),
        TestFormat::Junit => cases::junit(&cases)?,
    };
    print(&report, arguments.format)?;
    let has = |outcome: &Outcome| cases.iter().any(|case| case.finding.outcome == *outcome);
    Ok([Outcome::Failed, Outcome::Unjudged].into_iter().find(has).unwrap_or(Outcome::Passed))
}

fn objects(arguments: &Test, engine: Engine) -> anyhow::Result<Outcome> {
    let all = arguments.paths.iter().chain(&arguments.objects);
    if all.filter(|path| *path == Path::new("-")).count() > 1 {
        bail!("stdin can be read only once; give the policies or the objects as a path");
    }
    let (settings, none) = (&arguments.settings, &Settings::default());
    let packages = commands::policies_to_judge(&arguments.paths, settings, &mut Console)?;
    let manifests = commands::objects_to_judge(&arguments.objects, &mut Console)?;
    let packages = commands::load_to_judge(&packages, settings)?;
    let manifests = commands::load_to_judge(&manifests, none)?;
    let namespace = arguments.namespace.as_deref().unwrap_or_default();
    let manifests = Manifests::new(&graphs(&packages), &graphs(&manifests), namespace, engine);
    if manifests.passed_over > 0 {
        let count = counted(manifests.passed_over, "object");
        console::say(&format!("skipped {count} that a .krmignore hides or that only a tool reads"));
    }
    for id in &manifests.repeated {
        console::say(&format!(
            "warning: {id} is defined more than once, and only the last is used"
        ));
    }
    if manifests.constraints() == 0 {
        bail!("found no constraint in {}", named(&arguments.paths));
    }
    if manifests.objects() == 0 {
        bail!("found no object in {}", named(&arguments.objects));
    }

    let format = match arguments.format {
        TestFormat::Text => Format::Text,
        TestFormat::Json => Format::JSON,
        TestFormat::Junit => Format::Junit(Default::default()),
    };
    let (mut verdicts, mut text) = Verdicts::start(format, &manifests.refused());
    for batch in manifests.judge() {
        batch.iter().for_each(|judged| verdicts.add(judged, &mut text));
        print(&std::mem::take(&mut text), arguments.format)?;
    }
    let (outcome, has_unjudged) = (verdicts.outcome(), verdicts.unjudged > 0);
    print(&verdicts.finish(manifests.constraints())?, arguments.format)?;
    if has_unjudged && manifests.homeless() > 0 {
        console::say("note: some objects name no namespace; --namespace gives them one");
    }
    Ok(outcome)
}

fn graphs<'a>(all: &'a [Loaded<'a>]) -> Vec<Graph<'a>> {
    all.iter().map(|loaded| Graph::new(&loaded.package, &loaded.config)).collect()
}
