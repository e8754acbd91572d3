//! `gatefold test`.

use std::path::PathBuf;

use anyhow::bail;

use super::args::{Test, TestEngine, TestFormat};
use super::listeners::Console;
use super::{Verdict, console};
use crate::gatekeeper::code::Engine;
use crate::operations::{ObjectsRequest, judge_objects};
use crate::report::{cases, verdicts};
use crate::testing::{Outcome, run_cases};
use crate::workspace::suites::Suites;

pub fn run(arguments: &Test) -> anyhow::Result<Verdict> {
    let engine = match arguments.engine {
        TestEngine::Cel => Engine::Cel,
        TestEngine::Rego => Engine::Rego,
    };
    let here = [PathBuf::from(".")];
    let paths =
        if arguments.paths.is_empty() && !arguments.live { &here } else { &arguments.paths[..] };
    let run = if arguments.objects.is_empty() { suites } else { objects };
    match run(arguments, paths, engine)? {
        Outcome::Unjudged => bail!("not everything could be judged, so this is no pass"),
        outcome => Ok(Verdict::failed_if(outcome == Outcome::Failed)),
    }
}

fn suites(arguments: &Test, paths: &[PathBuf], engine: Engine) -> anyhow::Result<Outcome> {
    let suites = Suites::find(paths, &arguments.settings)?;
    let (cases, outcome) = run_cases(&suites, paths, engine, arguments.run.as_ref())?;
    match arguments.format {
        TestFormat::Text => {
            console::print(cases::text(&cases, console::stdout_has_colour()).as_bytes())
        }
        TestFormat::Json => console::print_escaped(cases::json(&cases).as_bytes()),
        TestFormat::Junit => console::print_escaped(cases::junit(&cases)?.as_bytes()),
    }?;
    Ok(outcome)
}

fn objects(arguments: &Test, policies: &[PathBuf], engine: Engine) -> anyhow::Result<Outcome> {
    if arguments.explain && matches!(arguments.format, TestFormat::Junit) {
        bail!("--explain is for the formats text and json");
    }
    let request = ObjectsRequest {
        policies,
        objects: &arguments.objects,
        namespace: arguments.namespace.as_deref(),
        engine,
        explains: arguments.explain,
        settings: &arguments.settings,
        live: arguments.live.then(|| arguments.cluster.access()),
    };
    judge_objects(&request, Console, |judging| match arguments.format {
        TestFormat::Text => {
            console::stream(|print| verdicts::text(judging, console::stdout_has_colour(), print))
        }
        TestFormat::Json => console::stream_escaped(|stdout| verdicts::json(judging, stdout)),
        TestFormat::Junit => {
            console::print_escaped(verdicts::junit(judging)?.as_bytes())?;
            verdicts::unexpanded(&judging.totals).inspect(|note| console::say(note));
            Ok(())
        }
    })
}
