//! What a render with `-o` takes over from the output that it replaces.

use std::fs;

use anyhow::Context;

use super::read::label;
use super::{Member, Settings, Target};
use crate::applier::Ordering;
use crate::config::Stage;
use crate::krm::{Form, Input, Package, RelPath, Source, kptfile};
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
        if let Some(path) = output.written_earlier(&file) {
            let source = Source::parse(label(&path), Some(file), fs::read(&path)?)?;
            self.input.sources.push(source);
        }
        let earlier = earlier_stages(output).context(
            "cannot tell what Flux has applied from the earlier output; restore that from version control",
        )?;
        self.input.replaces = Some(Box::new(earlier));
        Ok(())
    }
}

fn earlier_stages(output: &OutputFolder) -> anyhow::Result<Input> {
    if output.written_earlier(&Stage::Pre.folder().child(kptfile::FILE_NAME)).is_none() {
        return Ok(Input::new(Form::Folder, Vec::new()));
    }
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
    Ok(earlier)
}
