//! Decides what of a folder has to be built, for every command, and makes a target of the output.

use super::build::{BuildOutput, Job};
use super::{Member, Settings, Target};
use crate::applier::{Applier, Delivery, Pruning};
use crate::graph::Graph;
use crate::krm::kustomization::{Entry, Kustomization};
use crate::krm::{Form, RelPath, Visibility, helm};

/// How far the files that were read are what a kustomization builds to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// They are. Or it is a component, which cannot be built alone.
    Same,
    /// It only lists files, but one of them is missing, hidden or excluded.
    Partial,
    /// It changes them, or lists what lies outside them.
    Overlay,
}

impl Likeness {
    pub fn of(graph: &Graph<'_>, found: &Kustomization<'_>) -> Self {
        let (input, all) = (graph.package.input, &graph.kustomizations);
        let lists = |is_it: &dyn Fn(&RelPath) -> bool| {
            let is_it = |entry: &Entry<'_>| entry.target.as_ref().is_some_and(is_it);
            all.built_with(&found.folder).iter().any(|part| part.entries.iter().any(is_it))
        };
        let is_linked =
            |path: &RelPath| input.links.iter().any(|link| path.below(link.as_str()).is_some());
        let is_unread = |path: &RelPath| {
            let source = input.source_at(path).map(|at| &input.sources[at]);
            all.get(path).is_none() && source.is_none_or(|it| it.visibility != Visibility::Visible)
        };
        match () {
            () if graph.package[found.object].kind() == "Component" => Self::Same,
            () if all.is_overlay(&found.folder) || lists(&is_linked) => Self::Overlay,
            () if lists(&is_unread) => Self::Partial,
            () => Self::Same,
        }
    }
}

/// Who sends the package, which decides whether its kustomizations count: kpt reads none.
#[derive(Clone, Copy)]
pub enum Sender<'s> {
    /// `gatefold apply`, with the tool that was asked for.
    Apply(Option<&'s Applier>),
    /// The configured applier.
    Applier,
}

impl Sender<'_> {
    pub fn is_kpt(self, graph: &Graph<'_>) -> bool {
        let has_inventory = graph.inventories().next().is_some();
        match self {
            Self::Apply(with) => {
                with.map_or(has_inventory, |it| it.pruning == Pruning::ByInventory)
            }
            Self::Applier => has_inventory && graph.config.applier().delivery == Delivery::KptLive,
        }
    }
}

impl Target {
    /// The chart, or else the overlays. With a root kustomization, only that counts.
    pub(super) fn jobs(&self, settings: &Settings, sender: Sender<'_>) -> anyhow::Result<Vec<Job>> {
        let Member { path, values, .. } = &self.member;
        if self.is_chart() {
            return Ok(vec![Job::new(RelPath::default().child(helm::CHART_FILE), path, values)]);
        } else if self.input.form != Form::Folder {
            return Ok(Vec::new());
        }
        let loaded = self.load(settings)?;
        let graph = loaded.graph();
        let entry_points = match graph.kustomizations.root() {
            _ if sender.is_kpt(&graph) => Vec::new(),
            Some(root) => vec![root],
            None => graph.kustomizations.entry_points(),
        };
        let overlays = entry_points
            .into_iter()
            .filter(|found| Likeness::of(&graph, found) == Likeness::Overlay);
        let job = |found: &Kustomization<'_>| {
            let place = if found.folder.is_root() {
                path.clone()
            } else {
                path.join(found.folder.as_str())
            };
            Some(Job::new(loaded.package[found.object].file.clone()?, &place, &[]))
        };
        Ok(overlays.filter_map(job).collect())
    }

    /// The one whose output stands for all of the folder.
    pub(super) fn whole_job(
        &self,
        settings: &Settings,
        sender: Sender<'_>,
    ) -> anyhow::Result<Option<Job>> {
        Ok(self.jobs(settings, sender)?.into_iter().find(|job| job.file.parent().is_root()))
    }

    /// What was built of it, with its configuration.
    pub(super) fn built_to(
        &self,
        output: BuildOutput,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let mut member = self.member.clone();
        member.keys.extend(output.plugin_keys.into_iter().flatten());
        let config = self.load_with(settings, &member.keys)?.config;
        let target = Self::new(output.input, None, member);
        Ok(Self { build: Some((output.build, config)), skipped: self.skipped.clone(), ..target })
    }
}
