//! `gatefold render`.

use std::fs;
use std::path::Path;

use anyhow::bail;

use super::args::Render;
use super::{Verdict, console};
use crate::applier::Ordering;
use crate::config::Mode;
use crate::deploy::{Omission, Recipe};
use crate::finding::{Severity, counted};
use crate::krm::{Form, RelPath, Source, write};
use crate::layout::FLUX_FILE;
use crate::report::{self, diff, printable, summary};
use crate::store::{Lock, OutputFolder, Transaction};
use crate::workspace::{self, Rendered, Target};

pub fn run(arguments: &Render) -> anyhow::Result<Verdict> {
    let path = &arguments.path;
    let to_stdout = arguments.output.as_deref() == Some(Path::new("-"));
    if to_stdout && arguments.diff {
        bail!("--diff needs files to compare with; leave out `-o -`");
    }
    let output = if to_stdout { None } else { output_folder(arguments)? };
    let _lock = if to_stdout || arguments.diff { None } else { lock(path, output)? };
    let mut target = Target::read_without(path, output)?;
    console::log_skipped(&target);
    let folder = output.map(OutputFolder::open).transpose()?;
    if let Some(folder) = &folder {
        target = target.into_folder()?;
        keep_flux_edits(&mut target, folder, arguments)?;
    }
    let loaded = target.load(&arguments.settings)?;
    if loaded.config.stage.is_some() && output.is_none() && !to_stdout && target.root.is_some() {
        bail!("stage would delete the other stage from the source; give -o, or leave stage unset");
    }
    let mut analysis = console::analyse(&loaded);
    if analysis.outcome.has_failed() {
        let errors = counted(analysis.outcome.count(Severity::Error), "error");
        console::say(&format!("{errors}; nothing was written"));
        return Ok(Verdict::Failed);
    }
    let rendered = analysis.render()?;
    if target.input.form == Form::Stream {
        let [old, new] = [&target.input, &rendered.input].map(|input| input.sources[0].tree.text());
        console::print_verbatim(&if arguments.diff { diff::stream(old, new) } else { new.into() })?;
        return Ok(Verdict::Done);
    }
    if to_stdout {
        return print_as_stream(&rendered);
    }
    let source = target.root.as_deref();
    let transaction = match &folder {
        Some(folder) => folder.transaction(&rendered.files, &target.input, source)?,
        None => Transaction::in_place(source.unwrap_or(path), &rendered.files, &target.input)?,
    };
    if arguments.diff {
        console::print_verbatim(&diff::files(&transaction.differences()?))?;
    } else if loaded.config.mode == Mode::Fix {
        transaction.commit()?;
        let is_flux = loaded.config.applier().ordering == Ordering::FluxKustomizations;
        for file in transaction.edited.iter().filter(|file| !is_flux || file.as_str() != FLUX_FILE)
        {
            console::say(&format!(
                "warning: {file} was edited in the output folder, and is now overwritten"
            ));
        }
        let invocation = arguments.settings.invocation(&loaded.package, output.unwrap_or(path));
        let hint = rendered.load()?.plan(None, |plan| Recipe::finding(plan, &invocation));
        let hint: String =
            hint.iter().map(|hint| format!("{}\n", printable(&hint.message))).collect();
        console::print((summary(&analysis, transaction.counts()) + &hint).as_bytes())?;
    }
    Ok(Verdict::Done)
}

/// `None` if the package is rendered in place.
fn output_folder(arguments: &Render) -> anyhow::Result<Option<&Path>> {
    let Some(output) = arguments.output.as_deref() else { return Ok(None) };
    match workspace::relative(&arguments.path, output) {
        Some(inside) if inside.is_root() => Ok(None),
        Some(_) if arguments.path.is_dir() => {
            bail!("the package lies inside the output folder; choose another folder for -o")
        }
        _ => Ok(Some(output)),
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

/// The user edits the Flux Kustomizations where they are written, so the next run starts from those.
fn keep_flux_edits(
    target: &mut Target,
    output: &OutputFolder,
    arguments: &Render,
) -> anyhow::Result<()> {
    let file = RelPath::default().child(FLUX_FILE);
    let Some(path) = output.written_earlier(&file) else { return Ok(()) };
    let loaded = target.load(&arguments.settings)?;
    let is_wanted = !loaded.package.files().any(|own| *own == file)
        && loaded.context().layout.flux_file.as_ref() == Some(&file);
    if is_wanted {
        let source = Source::parse(workspace::label(&path), Some(file), fs::read(&path)?)?;
        target.input.sources.push(source);
    }
    Ok(())
}

/// A stream has no place for a fixture or an ignored file that would keep it from being deployed,
/// so it holds only what is deployed, and the rest is named.
fn print_as_stream(rendered: &Rendered) -> anyhow::Result<Verdict> {
    let loaded = rendered.load()?;
    let graph = loaded.context().graph;
    let mut objects = graph.in_order();
    objects.sort_by_key(|&ix| graph.stage(ix));
    let omitted =
        (graph.package.objects()).filter_map(|(ix, _)| Some((ix, Omission::by_role(&graph, ix)?)));
    console::log(&report::plan::omissions(&graph, &omitted.collect::<Vec<_>>()));
    console::print_verbatim(&write::gathered(graph.package, &objects))?;
    Ok(Verdict::Done)
}
