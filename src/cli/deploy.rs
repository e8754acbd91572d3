//! `gatefold wait` and `gatefold apply`.

use anyhow::{anyhow, bail};

use super::args::{Apply, Wait};
use super::target::Target;
use super::{Verdict, console};
use crate::cluster::{self, Cluster, Failure, Step};
use crate::config::Mode;
use crate::graph::{Graph, Layout};
use crate::krm::{Package, write};
use crate::pipeline;
use crate::report::printable;
use crate::rules::Context;

pub fn wait(arguments: &Wait) -> anyhow::Result<Verdict> {
    let target = Target::read(&arguments.path)?;
    let (package, config) = target.open(&arguments.settings)?;
    let steps = cluster::templates(&Graph::new(&package, &config));
    if steps.is_empty() {
        console::log("there is no template to wait for\n");
        return Ok(Verdict::Done);
    }
    Ok(carry_out(arguments, &steps, "every template is ready"))
}

pub fn apply(arguments: &Apply) -> anyhow::Result<Verdict> {
    let common = &arguments.common;
    let target = Target::read(&common.path)?.into_folder()?;
    let (package, config) = target.open(&common.settings)?;
    if config.mode == Mode::Check {
        bail!(
            "the mode check changes nothing, so it cannot deploy; give --mode fix, and use --dry-run to change nothing"
        );
    }
    let outcome = pipeline::run(&Context::new(&package, &config, "."));
    console::log_problems(&outcome.findings, &package);
    if outcome.has_failed() {
        console::log("nothing was applied\n");
        return Ok(Verdict::Failed);
    }
    let (files, config_file) =
        (write::files(&package, outcome.changes)?, package.config_file.clone());
    let rendered = files.applied_to(target.input)?;
    let mut package = Package::read(&rendered)?;
    package.config_file = config_file;
    let graph = Graph::new(&package, &config);
    // An empty inventory would make kpt prune all that is live.
    if graph.deployed().next().is_none() {
        bail!("{} holds nothing to deploy", common.path.display());
    }
    let steps = cluster::steps(&graph, &Layout::new(&graph), arguments.with)
        .map_err(|message| anyhow!(message))?;
    if !arguments.dry_run {
        return Ok(carry_out(common, &steps, "deployed"));
    }
    let mut cluster = connect(common);
    // A dry run needs no tools, but tells the context where it can.
    let context = context_line(cluster.pin_context().unwrap_or(None));
    let lines = steps
        .iter()
        .enumerate()
        .map(|(at, step)| format!("{}. {}\n", at + 1, printable(&step.describe(&cluster))));
    console::print((context + &lines.collect::<String>()).as_bytes())?;
    Ok(Verdict::Done)
}

fn connect(arguments: &Wait) -> Cluster {
    Cluster::new(arguments.context.clone(), arguments.kubeconfig.clone(), arguments.timeout)
}

fn context_line(context: Option<&str>) -> String {
    format!("context: {}\n", printable(context.unwrap_or("none is set")))
}

fn carry_out(arguments: &Wait, steps: &[Step], success: &str) -> Verdict {
    let mut cluster = connect(arguments);
    let result: Result<(), Failure> =
        cluster.pin_context().map(|context| console::log(&context_line(context)));
    match result.and_then(|()| cluster::run(&cluster, steps)) {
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
