//! `gatefold test`.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::args::{Test, TestEngine, TestFormat};
use super::connection::Connection;
use super::listeners::Console;
use super::{Verdict, console};
use crate::change::effect::Gap;
use crate::cluster::Session;
use crate::finding::{counted, listing};
use crate::forecast::{LiveTest, Overlay, with_live_policy};
use crate::gatekeeper::code::Engine;
use crate::graph::Graph;
use crate::report::cases;
use crate::report::verdicts::{Format, Verdicts};
use crate::testing::{Fate, Manifests, Outcome, Packages, run_suites};
use crate::workspace::suites::Suites;
use crate::workspace::{Loaded, Settings, commands};

pub fn run(arguments: &Test) -> anyhow::Result<Verdict> {
    let engine = match arguments.engine {
        TestEngine::Cel => Engine::Cel,
        TestEngine::Rego => Engine::Rego,
    };
    let here = [PathBuf::from(".")];
    let paths =
        if arguments.paths.is_empty() && !arguments.live { &here } else { &arguments.paths[..] };
    let outcome = match arguments.objects.is_empty() {
        true => Some(suites(arguments, paths, engine)?),
        false => objects(arguments, paths, engine)?,
    };
    match outcome {
        None => Ok(Verdict::Undecided),
        Some(Outcome::Unjudged) => bail!("not everything could be judged, so this is no pass"),
        Some(outcome) => Ok(Verdict::failed_if(outcome == Outcome::Failed)),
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

fn suites(arguments: &Test, paths: &[PathBuf], engine: Engine) -> anyhow::Result<Outcome> {
    let suites = Suites::find(paths, &arguments.settings)?;
    let cases = run_suites(&suites, engine, arguments.run.as_ref());
    if cases.is_empty() {
        bail!(
            "found no gator suite with a test in {}; to judge manifests, give --objects",
            named(paths)
        );
    }
    if arguments.run.is_some() && cases.iter().all(|case| case.finding.outcome == Outcome::Skipped)
    {
        bail!("--run leaves none of the {} to run", counted(cases.len(), "case"));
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

/// `None` if the cluster could not be read, which has then been said.
fn objects(arguments: &Test, paths: &[PathBuf], engine: Engine) -> anyhow::Result<Option<Outcome>> {
    if paths.iter().chain(&arguments.objects).filter(|path| *path == Path::new("-")).count() > 1 {
        bail!("stdin can be read only once; give the policies or the objects as a path");
    }
    if arguments.explain && matches!(arguments.format, TestFormat::Junit) {
        bail!("--explain is for the formats text and json");
    }
    let (settings, none) = (&arguments.settings, &Settings::default());
    let packages = commands::policies_to_judge(paths, settings, &mut Console)?;
    let manifests = commands::objects_to_judge(&arguments.objects, &mut Console)?;
    let packages = commands::load_to_judge(&packages, settings)?;
    let manifests = commands::load_to_judge(&manifests, none)?;
    let config = packages.first().map_or_else(|| settings.alone(), |it| Ok(it.config.clone()))?;
    let (packages, manifests) = (&Packages::new(&graphs(&packages)), &graphs(&manifests));
    warn_of_repeats(packages);
    let namespace = arguments.namespace.as_deref();
    if !arguments.live {
        let manifests = Manifests::new(packages, manifests, namespace.unwrap_or_default(), engine);
        return report(arguments, manifests, &[], &named(paths)).map(Some);
    }
    let overlay = Overlay::new(packages, &config);
    let test = LiveTest { packages, overlay, manifests, namespace, engine };
    let work = async |session: &Session<'_>| {
        with_live_policy(session, &test, |all, gaps| report(arguments, all, gaps, "the cluster"))
            .await
    };
    Connection::new(&arguments.cluster).session(None, work)?.transpose()
}

/// `origin` is where the policy is from.
fn report(
    arguments: &Test,
    mut manifests: Manifests<'_>,
    gaps: &[Gap],
    origin: &str,
) -> anyhow::Result<Outcome> {
    if manifests.passed_over > 0 {
        let count = counted(manifests.passed_over, "object");
        console::say(&format!("skipped {count} that a .krmignore hides or that only a tool reads"));
    }
    if manifests.constraints().len() == 0 && gaps.is_empty() {
        match manifests.reshapes() {
            true if arguments.explain => {}
            true => bail!(
                "found no constraint in {origin}; --explain shows what is mutated and generated"
            ),
            false => bail!("found no constraint in {origin}"),
        }
    }
    if manifests.objects() == 0 {
        bail!("found no object in {}", named(&arguments.objects));
    }
    if arguments.explain {
        manifests.explain();
    }

    let format = match arguments.format {
        TestFormat::Text => Format::Text { colour: console::stdout_has_colour() },
        TestFormat::Json => Format::Json(Default::default()),
        TestFormat::Junit => Format::Junit(Default::default()),
    };
    let (mut verdicts, mut text) = Verdicts::start(format, &manifests, gaps, arguments.explain);
    for batch in manifests.judge() {
        batch.iter().for_each(|judged| verdicts.add(judged, &mut text));
        print(&std::mem::take(&mut text), arguments.format)?;
    }
    let (outcome, unjudged) = (verdicts.totals.outcome(), verdicts.totals.count(Fate::Unjudged));
    let note = verdicts.unexpanded().filter(|_| matches!(arguments.format, TestFormat::Junit));
    print(&verdicts.finish()?, arguments.format)?;
    note.inspect(|note| console::say(note));
    if unjudged > 0 && manifests.homeless() > 0 {
        console::say("note: some objects name no namespace; --namespace gives them one");
    }
    Ok(outcome)
}

pub(super) fn warn_of_repeats(packages: &Packages<'_>) {
    for id in &packages.repeated {
        console::say(&format!(
            "warning: {id} is defined more than once, and only the last is used"
        ));
    }
}

pub(super) fn graphs<'a>(all: &'a [Loaded<'a>]) -> Vec<Graph<'a>> {
    all.iter().map(|loaded| Graph::new(&loaded.package, &loaded.config)).collect()
}
