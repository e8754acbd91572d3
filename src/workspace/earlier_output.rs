//! What a render with `-o` takes over from the output that it replaces.

use std::fs;
use std::path::Path;

use super::read::label;
use super::{Loaded, Member, Settings, Target};
use crate::applier::Ordering;
use crate::gatekeeper::{self, Class};
use crate::graph::Graph;
use crate::krm::{Object, Package, RelPath, Source, argocd};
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

impl Loaded<'_> {
    /// Whether an earlier version gave the policy in `output` its waves. Those must not change unasked.
    pub fn wrote_late_waves_to(&self, output: &Path) -> bool {
        let is_late = |earlier: &Package<'_>| {
            let graph = Graph::new(&self.package, &self.config);
            let all = earlier.objects().map(|(_, object)| object);
            let has_no_wave_here = |object: &&Object<'_>| {
                matches!(Class::of(object), Class::Template | Class::Constraint)
                    && graph
                        .find(gatekeeper::identity(object))
                        .is_some_and(|ix| !argocd::has_wave(&self.package[ix]))
            };
            let first = all.clone().filter(has_no_wave_here).filter_map(argocd::wave).min();
            first >= Some(0) && all.clone().any(argocd::is_annotated)
        };
        self.config.applier().ordering == Ordering::SyncWaves
            && Target::read_folder(output, Member::default(), None).is_ok_and(|earlier| {
                earlier.input.is_output
                    && Package::read(&earlier.input).is_ok_and(|package| is_late(&package))
            })
    }
}
