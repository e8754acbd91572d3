//! `gatefold wait` and `gatefold apply`.

use anyhow::bail;

use super::args::{Apply, Wait};
use super::{Verdict, console};
use crate::cluster::{self, Cluster, Failure};
use crate::config::{ApplierName, Mode};
use crate::deploy::{DeployStep, Plan};
use crate::gatekeeper::Class;
use crate::report::{self, printable};
use crate::workspace::Target;

pub fn wait(arguments: &Wait) -> anyhow::Result<Verdict> {
    let target = Target::read(&arguments.path)?;
    console::log_skipped(&target);
    Ok(target.load(&arguments.settings)?.plan(None, |plan| {
        let templates: Vec<_> = plan.sent_of(Class::Template).collect();
        if templates.is_empty() {
            console::say("there is no template to wait for");
            return Verdict::Done;
        }
        carry_out(
            arguments,
            plan,
            &[DeployStep::AwaitTemplates(templates)],
            "every template is ready",
        )
    }))
}

pub fn apply(arguments: &Apply) -> anyhow::Result<Verdict> {
    let common = &arguments.common;
    let target = Target::read(&common.path)?.into_files()?;
    console::log_skipped(&target);
    let loaded = target.load(&common.settings)?;
    if loaded.config.mode == Mode::Check {
        bail!(
            "the mode check changes nothing, so it cannot deploy; give --mode fix, and use --dry-run to change nothing"
        );
    }
    let mut analysis = console::analyse(&loaded);
    if analysis.outcome.has_failed() {
        console::say("nothing was applied");
        return Ok(Verdict::Failed);
    }
    analysis.render_for_planning()?.load()?.plan(arguments.with.map(ApplierName::applier), |plan| {
        let omissions = report::plan::omissions(plan.graph, &plan.omitted);
        if let Some(refusal) = plan.refusal() {
            console::log(&omissions);
            bail!(refusal);
        }
        if !arguments.dry_run {
            console::log(&omissions);
            return Ok(carry_out(common, plan, &plan.steps(), "deployed"));
        }
        // A dry run needs no tools, but tells the context where it can.
        let context = context_line(connect(common).pin_context().unwrap_or(None));
        let steps = report::plan::printed(report::plan::numbered(&plan.steps()));
        console::print((context + &omissions + &steps).as_bytes())?;
        Ok(Verdict::Done)
    })
}

fn connect(arguments: &Wait) -> Cluster {
    Cluster::new(arguments.context.clone(), arguments.kubeconfig.clone(), arguments.timeout)
}

fn context_line(context: Option<&str>) -> String {
    format!("context: {}\n", printable(context.unwrap_or("none is set")))
}

fn carry_out(arguments: &Wait, plan: &Plan<'_>, steps: &[DeployStep], success: &str) -> Verdict {
    let mut cluster = connect(arguments);
    let result: Result<(), Failure> =
        cluster.pin_context().map(|context| console::log(&context_line(context)));
    match result.and_then(|()| cluster::run(&cluster, plan, steps)) {
        Ok(()) => {
            console::log(&format!("{success}\n"));
            Verdict::Done
        }
        Err(failure) => {
            console::log(&format!("error: {failure}\n"));
            Verdict::Failed
        }
    }
}
