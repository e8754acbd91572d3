//! Decides what of a target has to be built, and builds it.

use std::path::Path;

use anyhow::bail;
use rayon::prelude::*;

use super::build::{self, BuildFailure, Chart, Network};
use super::repository::Repository;
use super::{Settings, Target, take_unreadable};
use crate::applier::{Applier, Delivery, Pruning};
use crate::config::{Config, Key, Webhooks};
use crate::deploy::{Build, Release, ReleaseState};
use crate::graph::Graph;
use crate::krm::{Form, Input, RelPath, helm};

/// The overlays of a folder, and the file of each. With a root kustomization, only that counts.
fn overlays(graph: &Graph<'_>) -> Vec<(RelPath, RelPath)> {
    let entry_points = match graph.kustomizations.root() {
        Some(root) => vec![root],
        None => graph.kustomizations.entry_points(),
    };
    let overlays = entry_points.into_iter().filter(|found| {
        graph.package.input.form == Form::Folder
            && graph.package[found.object].kind() != "Component"
            && graph.kustomizations.is_overlay(&found.folder)
    });
    overlays
        .filter_map(|found| Some((found.folder.clone(), graph.package[found.object].file.clone()?)))
        .collect()
}

/// A build of part of a target, or of all of it.
pub struct Built {
    pub target: Target,
    pub is_whole: bool,
}

impl Target {
    fn output(&self, input: Input, build: Build, config: &Config) -> Self {
        let target = Self::new(input, None, self.member.clone());
        Self { build: Some((build, config.clone())), skipped: self.skipped.clone(), ..target }
    }

    fn chart(&self, chart: &Chart<'_>, config: &Config) -> Result<Self, BuildFailure> {
        let build = Build::Chart { release: chart.release.name.clone() };
        Ok(self.output(chart.build()?, build, config))
    }

    fn overlay(
        &self,
        folder: &RelPath,
        network: Network,
    ) -> impl FnOnce() -> Result<Input, BuildFailure> + Send + use<> {
        let place = self.member.path.join(folder.as_str());
        move || build::overlay(&place, network)
    }

    /// All that is built of it, for checking. What cannot be is noted in the input.
    pub fn build_all(&mut self, settings: &Settings) -> anyhow::Result<Vec<Built>> {
        let loaded = self.load(settings)?;
        let (graph, config) = (Graph::new(&loaded.package, &loaded.config), &loaded.config);
        let (mut built, mut unbuilt) = (Vec::new(), Vec::new());
        if self.is_chart() {
            let release = &Release::of_chart(&self.member.path, &self.member.values);
            match self.chart(&Chart { release, state: &ReleaseState::default() }, config) {
                Ok(target) => built.push(Built { target, is_whole: true }),
                Err(failure) => {
                    unbuilt.push(failure.of(RelPath::default().child(helm::CHART_FILE), true))
                }
            }
        }
        // kpt reads no kustomization.
        let is_for_kpt =
            config.applier().delivery == Delivery::KptLive && graph.inventories().next().is_some();
        let overlays = if is_for_kpt { Vec::new() } else { overlays(&graph) };
        let builds: Vec<_> =
            overlays.iter().map(|(folder, _)| self.overlay(folder, Network::Off)).collect();
        let results: Vec<_> = builds.into_par_iter().map(|build| build()).collect();
        let is_empty = graph.deployed().next().is_none();
        for ((folder, file), result) in overlays.into_iter().zip(results) {
            let is_whole = folder.is_root();
            match result {
                Ok(input) => built
                    .push(Built { target: self.output(input, Build::Overlay, config), is_whole }),
                Err(failure) => {
                    unbuilt.push(failure.of(file, is_empty || (is_whole && failure.is_refusal())))
                }
            }
        }
        self.input.unbuilt = unbuilt;
        Ok(built)
    }

    /// What `path` deploys: its files, or what they build to. `with` is the applier that was asked for.
    pub fn to_deploy(
        path: &Path,
        settings: &Settings,
        with: Option<&Applier>,
        network: Network,
    ) -> anyhow::Result<Self> {
        let mut target = Self::read_leniently(Repository::around(path)?.member(path)?, None)?;
        if target.is_chart() {
            let release = &Release::of_chart(path, &target.member.values);
            return target.released(&Chart { release, state: &ReleaseState::default() }, settings);
        } else if target.input.form != Form::Folder {
            return Ok(target);
        }
        // What no kustomization lists need not be readable.
        target.input.unreadable = take_unreadable(&mut target.input);
        let loaded = target.load(settings)?;
        let graph = Graph::new(&loaded.package, &loaded.config);
        let is_for_kpt = with.map_or(graph.inventories().next().is_some(), |with| {
            with.pruning == Pruning::ByInventory
        });
        let root = RelPath::default();
        if is_for_kpt || !overlays(&graph).iter().any(|(folder, _)| *folder == root) {
            return target.whole();
        }
        match target.overlay(&root, network)() {
            Ok(input) => Ok(target.output(input, Build::Overlay, &loaded.config)),
            Err(failure) if failure.is_refusal() => {
                bail!("cannot build {}: {failure}", path.display())
            }
            // The plan of its files then says how to build it.
            Err(failure) => {
                target.skipped.push(format!("building {}: {failure}", path.display()));
                target.whole()
            }
        }
    }

    /// The chart at `path`, not yet built.
    pub fn of_chart(path: &Path) -> anyhow::Result<Self> {
        let target = Self::read_leniently(Repository::around(path)?.member(path)?, None)?;
        if !target.is_chart() {
            bail!("{} is no Helm chart: it has no {}", path.display(), helm::CHART_FILE);
        }
        Ok(target)
    }

    /// What this chart gives as that release. Helm sends that as it is, so no rule may change it.
    pub fn released(&self, chart: &Chart<'_>, settings: &Settings) -> anyhow::Result<Self> {
        let mut config = self.load(&settings.unsplit())?.config;
        let rewrites = config.webhooks.is_some_and(|mode| mode != Webhooks::Off);
        config.given.retain(|(key, _)| ![Key::Split, Key::EmitCrds].contains(key));
        config.keep_to_faults(false);
        config.webhooks = Some(Webhooks::Off);
        match self.chart(chart, &config) {
            Ok(mut target) => {
                target.skipped.extend(
                    rewrites.then(|| "the webhook rewrite: Helm sends a chart as it is".to_owned()),
                );
                Ok(target)
            }
            Err(failure) => bail!("cannot build {}: {failure}", self.member.path.display()),
        }
    }
}
