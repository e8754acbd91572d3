//! What deploys together, and what can be said of it for sure.

use std::path::{Path, PathBuf};

use crate::config::Key;
use crate::finding::{Finding, RuleId, Severity};
use crate::gatekeeper::Class;
use crate::graph::Graph;
use crate::krm::{ObjectIx, RelPath, TypeFault};
use crate::rules::{Concern, RuleSet};
use crate::workspace::{Analysis, Settings, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    KptPackage,
    /// A kustomization that only lists files, which needs no build.
    List,
    Overlay,
    Chart,
    /// The files of one folder that nothing else claims.
    Loose,
}

pub struct Unit {
    pub shape: Shape,
    pub place: PathBuf,
    pub target: Target,
    /// How many of the input's sources are its own. The rest are lent from elsewhere.
    pub own_sources: usize,
}

impl Unit {
    pub fn new(shape: Shape, place: &Path, target: Target) -> Self {
        Self { shape, place: place.to_owned(), own_sources: target.input.sources.len(), target }
    }

    /// Hands `read` the unit's own faults, and how many objects they were looked for in.
    pub fn lint<T>(
        &self,
        settings: &Settings,
        read: impl FnOnce(&Analysis<'_>, usize) -> T,
    ) -> anyhow::Result<T> {
        let loaded = self.target.load(&settings.unsplit())?;
        let is_configured = loaded.config.is_given(Key::Applier);
        let rules = RuleSet::Linting(
            loaded.evident_applier(self.own_sources, self.shape == Shape::KptPackage),
        );
        let loaded = loaded.under(rules);
        let mut analysis = loaded.analyse();
        let graph = &analysis.cx.graph;
        let is_own = |ix: ObjectIx| loaded.package[ix].address.source < self.own_sources;
        analysis.outcome.findings.retain_mut(|finding| {
            let is_in_doubt = self.is_in_doubt(finding, graph, is_configured);
            if is_in_doubt
                && finding.severity == Severity::Error
                && !loaded.config.fails_on_warning(finding.rule)
            {
                finding.severity = Severity::Warning;
            }
            // Samples of one workload, good and bad, often share a name.
            let is_sample = |ix| {
                is_in_doubt
                    && self.shape == Shape::Loose
                    && !graph.class(ix).is_some_and(Class::is_gatekeepers)
            };
            let is_noise = |ix| finding.rule == RuleId::DuplicateObject && is_sample(ix);
            finding.place.object().is_none_or(|ix| is_own(ix) && !is_noise(ix))
        });
        let objects = graph.deployed().filter(|(ix, _)| is_own(*ix)).count();
        Ok(read(&analysis, objects))
    }

    /// Whether a finding rests on a guess: that an object is deployed, that two meet in one
    /// cluster, or who applies them.
    fn is_in_doubt(&self, finding: &Finding, graph: &Graph<'_>, is_configured: bool) -> bool {
        let package = graph.package;
        let has_inventory = || graph.inventory_in(&RelPath::default()).is_some();
        let meet = |(a, b): (ObjectIx, ObjectIx)| match self.shape {
            Shape::Loose => package[a].address.source == package[b].address.source,
            // With no inventory, its folders may be samples to copy from.
            Shape::KptPackage => {
                let is_policy = graph.class(a).is_some_and(Class::is_gatekeepers);
                has_inventory()
                    || package[a].folder() == package[b].folder()
                    || (is_policy && own_package(graph, a) == own_package(graph, b))
            }
            Shape::List | Shape::Overlay | Shape::Chart => true,
        };
        match finding.rule {
            RuleId::DuplicateObject | RuleId::MutatorConflict | RuleId::InvalidExpansion => {
                !finding.place.object().zip(finding.related).is_none_or(meet)
            }
            // A loose file with no type may be a patch that some script applies.
            RuleId::ObjectType => {
                let fault = finding.place.object().and_then(|ix| TypeFault::of(&package[ix]));
                self.shape == Shape::Loose && matches!(fault, Some(TypeFault::Missing(_)))
            }
            // An edge may lead to another part of what is applied as a whole.
            RuleId::InvalidDependency => {
                !has_inventory() && (self.shape == Shape::Loose || !is_configured)
            }
            rule => rule.concern() == Concern::Applier && !is_configured && !has_inventory(),
        }
    }
}

/// The folder of the nearest Kptfile, as it was before any split.
fn own_package(graph: &Graph<'_>, ix: ObjectIx) -> Option<RelPath> {
    let package = graph.package;
    let file = graph.stages_as_read.of_path(package[ix].file.as_ref()?).1;
    file.ancestors().find(|folder| package.kptfile_in(folder).is_some())
}
