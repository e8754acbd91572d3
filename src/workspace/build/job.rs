//! One overlay or chart to build.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::kustomize::{self, BuildOptions};
use super::{BuildFailure, BuildOutput, Chart};
use crate::deploy::{Release, ReleaseState};
use crate::krm::{RelPath, helm};

pub struct Job {
    /// Its kustomization or its `Chart.yaml`, in the folder that was read.
    pub file: RelPath,
    place: PathBuf,
    values: Vec<PathBuf>,
}

impl Job {
    /// `place` is the folder of `file` on disk, and `values` are for a chart.
    pub fn new(file: RelPath, place: &Path, values: &[PathBuf]) -> Self {
        Self { file, place: place.to_owned(), values: values.to_owned() }
    }

    pub fn is_chart(&self) -> bool {
        self.file.file_name() == helm::CHART_FILE
    }

    pub fn run(&self, options: BuildOptions) -> Result<BuildOutput, BuildFailure> {
        if self.is_chart() {
            let release = &Release::of_chart(&self.place, &self.values);
            Chart { release, state: &ReleaseState::default() }.output()
        } else {
            kustomize::overlay(&self.place, options)
        }
    }

    /// Side by side, and with nothing fetched.
    pub fn run_all(jobs: &[Self]) -> Vec<Result<BuildOutput, BuildFailure>> {
        jobs.par_iter().map(|job| job.run(BuildOptions::OFFLINE)).collect()
    }
}
