//! `gatefold render`.

use std::fs;
use std::path::Path;

use anyhow::bail;

use super::args::Render;
use super::store::{self, OutputFolder, Transaction};
use super::target::{self, Target};
use super::{Verdict, console};
use crate::config::{Applier, Mode};
use crate::finding::{Severity, counted};
use crate::graph::FLUX_FILE;
use crate::krm::{Form, Package, RelPath, Source, write};
use crate::pipeline::{self, Outcome};
use crate::report::{diff, printable, summary};
use crate::rules::Context;

pub fn run(arguments: &Render) -> anyhow::Result<Verdict> {
    let path = &arguments.path;
    let output = arguments
        .output
        .as_deref()
        .filter(|output| target::relative(output, path) != Some(RelPath::default()));
    if output.is_some_and(|output| path.is_dir() && target::relative(path, output).is_some()) {
        bail!("the package lies inside the output folder; choose another folder for -o");
    }
    let beside_file = fs::canonicalize(path)
        .ok()
        .filter(|file| file.is_file())
        .and_then(|file| Some(file.parent()?.to_owned()));
    let home = output.or(path.is_dir().then_some(path)).or(beside_file.as_deref());
    let _lock = home.filter(|_| !arguments.diff).map(store::take_over).transpose()?;
    let mut target = Target::read_without(path, output)?;
    let output = output.map(OutputFolder::open).transpose()?;
    if let Some(output) = &output {
        target = target.into_folder()?;
        keep_flux_edits(&mut target, output, arguments)?;
    }
    let (package, config) = target.open(&arguments.settings)?;
    if config.stage.is_some() && output.is_none() && target.root.is_some() {
        bail!("stage would delete the other half from the source; give -o, or leave stage unset");
    }
    let root = arguments.output.as_ref().unwrap_or(path).to_string_lossy();
    let mut outcome = pipeline::run(&Context::new(&package, &config, &root));
    console::log_problems(&outcome.findings, &package);
    if outcome.has_failed() {
        console::log(&format!(
            "{}; nothing was written\n",
            counted(outcome.count(Severity::Error), "error")
        ));
        return Ok(Verdict::Failed);
    }
    if target.input.form == Form::Stream {
        return render_stream(&package, outcome, arguments.diff);
    }
    let files = write::files(&package, std::mem::take(&mut outcome.changes))?;
    let transaction = match (&output, &target.root) {
        (Some(output), root) => output.transaction(files, &target.input, root.as_deref())?,
        (None, root) => {
            Transaction::in_place(root.as_deref().unwrap_or(Path::new(".")), files, &target.input)?
        }
    };
    if arguments.diff {
        console::print_verbatim(&transaction.diff())?;
        return Ok(Verdict::Done);
    }
    let ((written, removed), edited) = (transaction.counts(), transaction.edited.clone());
    if config.mode == Mode::Fix {
        transaction.commit()?;
        for file in edited
            .iter()
            .filter(|file| file.as_str() != FLUX_FILE || config.applier != Applier::Flux)
        {
            console::log(&printable(&format!(
                "warning: {file} was edited in the output folder, and is now overwritten"
            )));
            console::log("\n");
        }
        console::print(summary(&outcome, &package, &config, written, removed).as_bytes())?;
    }
    Ok(Verdict::Done)
}

/// The user edits the Flux Kustomizations where they are written, so the next run starts from those.
fn keep_flux_edits(
    target: &mut Target,
    output: &OutputFolder,
    arguments: &Render,
) -> anyhow::Result<()> {
    let file = RelPath::default().child(FLUX_FILE);
    let Some(path) = output.written_earlier(&file) else { return Ok(()) };
    let (package, config) = target.open(&arguments.settings)?;
    let is_wanted = config.applier == Applier::Flux
        && !package.files().any(|own| *own == file)
        && Context::new(&package, &config, ".").layout.flux_file.as_ref() == Some(&file);
    if is_wanted {
        let source = Source::parse(target::label(&path), Some(file), fs::read(&path)?)?;
        target.input.sources.push(source);
    }
    Ok(())
}

fn render_stream(
    package: &Package<'_>,
    outcome: Outcome,
    as_diff: bool,
) -> anyhow::Result<Verdict> {
    let (old, new) =
        (package.input.sources[0].tree.text(), write::stream(package, outcome.changes, None)?);
    console::print_verbatim(&if as_diff {
        diff::file(Some(("-", old)), Some(("-", &new)))
    } else {
        new
    })?;
    Ok(Verdict::Done)
}
