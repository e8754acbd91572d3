//! `gatefold render`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::args::Render;
use super::{Verdict, console};
use crate::applier::Ordering;
use crate::config::Mode;
use crate::deploy::{Omission, Recipe};
use crate::finding::{Severity, counted};
use crate::krm::{Form, write};
use crate::layout::FLUX_FILE;
use crate::report::{self, diff, printable, summary};
use crate::store::{Lock, OutputFolder, Transaction};
use crate::workspace::{self, Member, Rendered, Repository, Target};

pub fn run(arguments: &Render) -> anyhow::Result<Verdict> {
    let path = &arguments.path;
    let mut members = Repository::around(path)?.members(path)?;
    console::log_listed(path, &members);
    members.sort_by(|a, b| a.path.cmp(&b.path));
    members.dedup_by(|a, b| a.path == b.path);
    if is_to_stdout(arguments) && arguments.diff {
        bail!("--diff needs files to compare with; leave out `-o -`");
    } else if is_to_stdout(arguments) && members.len() > 1 {
        bail!("`-o -` takes one package; name one of those that gatefold.toml lists");
    }
    // No package is written unless all can be.
    let (mut writes, mut errors) = (Vec::new(), 0);
    for member in members {
        match render(member, arguments)? {
            Outcome::Errors(count) => errors += count,
            Outcome::Printed => {}
            Outcome::ToWrite(write) => writes.push(write),
        }
    }
    if errors > 0 {
        console::say(&format!("{}; nothing was written", counted(errors, "error")));
        return Ok(Verdict::Failed);
    }
    for write in writes {
        write.transaction.commit()?;
        write.warnings.iter().for_each(|warning| console::say(warning));
        console::print(write.summary.as_bytes())?;
    }
    Ok(Verdict::Done)
}

enum Outcome {
    Errors(usize),
    Printed,
    ToWrite(Box<PendingWrite>),
}

struct PendingWrite {
    transaction: Transaction,
    warnings: Vec<String>,
    summary: String,
    _lock: Option<Lock>,
}

fn is_to_stdout(arguments: &Render) -> bool {
    arguments.output.as_deref() == Some(Path::new("-"))
}

fn render(member: Member, arguments: &Render) -> anyhow::Result<Outcome> {
    let (path, to_stdout) = (&member.path.clone(), is_to_stdout(arguments));
    let output = if to_stdout { None } else { output_folder(path, arguments)? };
    let output = output.as_deref();
    let _lock = if to_stdout || arguments.diff { None } else { lock(path, output)? };
    let mut target = Target::read_leniently(member, output)?;
    if target.is_chart() && *path != arguments.path {
        console::say(&format!("skipped {}, which is a Helm chart", workspace::label(path)));
        return Ok(Outcome::Printed);
    } else if target.is_chart() || workspace::chart_holding(path).is_some() {
        bail!(
            "render never changes a Helm chart; deploy it with `gatefold apply CHART --with helm --release NAME`, or pipe `helm template` into `gatefold render -`"
        );
    }
    target = target.whole()?;
    console::log_skipped(&target);
    let folder = output.map(OutputFolder::open).transpose()?;
    if let Some(folder) = &folder {
        target = target.into_folder()?;
        target.input.is_output = true;
        target.keep_flux_edits(folder, &arguments.settings)?;
    }
    let loaded = target.load(&arguments.settings)?;
    if loaded.config.stage.is_some() && output.is_none() && !to_stdout && target.root.is_some() {
        bail!("stage would delete the other stage from the source; give -o, or leave stage unset");
    }
    let mut analysis = console::analyse(&loaded);
    if analysis.outcome.has_failed() {
        return Ok(Outcome::Errors(analysis.outcome.count(Severity::Error)));
    }
    let is_in_place = folder.is_none() && !to_stdout;
    let rendered = if is_in_place { analysis.render_in_place()? } else { analysis.render()? };
    if target.input.form == Form::Stream {
        let [old, new] = [&target.input, &rendered.input].map(|input| input.sources[0].tree.text());
        console::print_verbatim(&if arguments.diff { diff::stream(old, new) } else { new.into() })?;
        return Ok(Outcome::Printed);
    }
    if to_stdout {
        return print_as_stream(&rendered).map(|()| Outcome::Printed);
    }
    let source = target.root.as_deref();
    let transaction = match &folder {
        Some(folder) => folder.transaction(&rendered.files, &target.input, source)?,
        None => Transaction::in_place(source.unwrap_or(path), &rendered.files, &target.input)?,
    };
    if arguments.diff {
        console::print_verbatim(&diff::files(&transaction.differences()?))?;
    }
    if arguments.diff || loaded.config.mode == Mode::Check {
        return Ok(Outcome::Printed);
    }
    let is_flux = loaded.config.applier().ordering == Ordering::FluxKustomizations;
    let edited = transaction.edited.iter().filter(|file| !is_flux || file.as_str() != FLUX_FILE);
    let warnings = edited
        .map(|file| {
            format!("warning: {file} was edited in the output folder, and is now overwritten")
        })
        .collect();
    let root = output.unwrap_or(path);
    let defaults =
        Repository::around(root)?.member(root).map(|there| there.keys).unwrap_or_default();
    let invocation = arguments.settings.invocation(&loaded.package, root, &defaults);
    let hint = rendered.load()?.plan(None, |plan| Recipe::finding(plan, &invocation));
    let title = (*path != arguments.path).then(|| workspace::label(path) + ":");
    let [title, hint] = [title, hint.map(|hint| hint.message)]
        .map(|line| line.map(|line| format!("{}\n", printable(&line))).unwrap_or_default());
    let summary = title + &summary(&analysis, transaction.counts()) + &hint;
    Ok(Outcome::ToWrite(PendingWrite { transaction, warnings, summary, _lock }.into()))
}

/// `None` if the package is rendered in place. A listed package keeps its place below the folder.
fn output_folder(package: &Path, arguments: &Render) -> anyhow::Result<Option<PathBuf>> {
    let Some(output) = &arguments.output else { return Ok(None) };
    match workspace::relative(&arguments.path, output) {
        Some(inside) if inside.is_root() => Ok(None),
        Some(_) if arguments.path.is_dir() => {
            bail!("the package lies inside the output folder; choose another folder for -o")
        }
        _ if package == arguments.path => Ok(Some(output.clone())),
        _ => Ok(Some(output.join(package.strip_prefix(&arguments.path)?))),
    }
}

/// Locks the folder that will be written to, before anything is read.
fn lock(path: &Path, output: Option<&Path>) -> anyhow::Result<Option<Lock>> {
    let real = fs::canonicalize(path).ok();
    let folder = match real.as_deref() {
        _ if output.is_some() => output,
        Some(file) if file.is_file() => file.parent(),
        Some(folder) if folder.is_dir() => Some(path),
        _ => None,
    };
    folder.map(Lock::take).transpose()
}

/// A stream has no place for a fixture or an ignored file that would keep it from being deployed,
/// so it holds only what is deployed, and the rest is named.
fn print_as_stream(rendered: &Rendered) -> anyhow::Result<()> {
    let loaded = rendered.load()?;
    let graph = loaded.context().graph;
    let mut objects = graph.in_order();
    objects.sort_by_key(|&ix| graph.stage(ix));
    let omitted =
        (graph.package.objects()).filter_map(|(ix, _)| Some((ix, Omission::by_role(&graph, ix)?)));
    console::log(&report::plan::omissions(&graph, &omitted.collect::<Vec<_>>()));
    console::print_verbatim(&write::gathered(graph.package, &objects))
}
