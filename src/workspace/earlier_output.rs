//! What a render with `-o` takes over from the output that it replaces.

use std::fs;
use std::path::Path;

use anyhow::Context;

use super::base::Base;
use super::read::label;
use super::{Member, Settings, Target};
use crate::applier::Ordering;
use crate::config::Stage;
use crate::config::marks::Move;
use crate::krm::{Package, RelPath, Replaced, Source, kptfile};
use crate::store::OutputFolder;

impl Target {
    /// The user edits the Flux Kustomizations where they are written, so the next run starts from
    /// those. It also has to know which of them has applied each object so far.
    pub fn follow_flux_output(
        &mut self,
        output: &OutputFolder,
        settings: &Settings,
    ) -> anyhow::Result<()> {
        let loaded = self.load(settings)?;
        if loaded.config.applier().ordering != Ordering::FluxKustomizations {
            return Ok(());
        }
        let is_new = |file: &RelPath| !loaded.package.files().any(|own| own == file);
        let Some(file) = loaded.context().layout.flux_file.filter(is_new) else { return Ok(()) };
        let said = loaded.config.flux_move;
        if let Some(path) = output.written_earlier(&file) {
            let source = Source::parse(label(&path), Some(file), fs::read(&path)?)?;
            self.input.sources.push(source);
        }
        self.input.replaces = replaced(&self.member.path, output, said).context(
            "cannot tell what Flux has applied from the earlier output; restore that from version control",
        )?;
        Ok(())
    }
}

/// An empty folder says nothing of what is live, since a pipeline may start from one each time. Only
/// a source that was never committed is taken for new, unless the user has `said` something of a move.
fn replaced(source: &Path, output: &OutputFolder, said: Option<Move>) -> anyhow::Result<Replaced> {
    if is_split(output) {
        return stages_in(output);
    }
    let uncommitted = if said.is_some() { Replaced::Unseen } else { Replaced::Nothing };
    let is_stream = !source.is_dir() && !source.is_file();
    let Some(head) = Base::at_head(if is_stream { Path::new(".") } else { source })? else {
        return Ok(uncommitted);
    };
    let committed = head.place_of(output.root()).ok().map(|it| OutputFolder::open(&it));
    match committed.transpose()?.filter(is_split) {
        Some(committed) => stages_in(&committed),
        None if is_stream || head.place_of(source)?.exists() => Ok(Replaced::Unseen),
        None => Ok(uncommitted),
    }
}

fn is_split(output: &OutputFolder) -> bool {
    output.written_earlier(&Stage::Pre.folder().child(kptfile::FILE_NAME)).is_some()
}

fn stages_in(output: &OutputFolder) -> anyhow::Result<Replaced> {
    let member = Member { path: output.root().to_owned(), ..Member::default() };
    let mut earlier = Target::read_folder(output.root(), member, None)?;
    // Outside the stages lie copies of what the source excludes, which need not be YAML.
    let stages = Stage::BOTH.map(|stage| earlier.input.label(&stage.folder()) + "/");
    earlier
        .input
        .unreadable
        .retain(|file| stages.iter().any(|stage| file.label.starts_with(stage)));
    let earlier = earlier.whole()?.input;
    Package::read(&earlier)?;
    Ok(Replaced::Output(Box::new(earlier)))
}
