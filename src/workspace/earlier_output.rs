//! What a render with `-o` takes over from the output that it replaces.

use std::fs;

use super::read::label;
use super::{Settings, Target};
use crate::krm::{RelPath, Source};
use crate::layout::FLUX_FILE;
use crate::store::OutputFolder;

impl Target {
    /// The user edits the Flux Kustomizations where they are written, so the next run starts from those.
    pub fn keep_flux_edits(
        &mut self,
        output: &OutputFolder,
        settings: &Settings,
    ) -> anyhow::Result<()> {
        let file = RelPath::default().child(FLUX_FILE);
        let Some(path) = output.written_earlier(&file) else { return Ok(()) };
        let loaded = self.load(settings)?;
        let is_wanted = !loaded.package.files().any(|own| *own == file)
            && loaded.context().layout.flux_file.as_ref() == Some(&file);
        if is_wanted {
            let source = Source::parse(label(&path), Some(file), fs::read(&path)?)?;
            self.input.sources.push(source);
        }
        Ok(())
    }
}
