//! What deploys together, and what can be said of it for sure.

use std::path::{Path, PathBuf};

use crate::config::Key;
use crate::finding::{Finding, Lack, RuleId, Severity};
use crate::gatekeeper::{Class, code};
use crate::graph::Graph;
use crate::krm::{ObjectIx, Package, RelPath, TypeFault};
use crate::near_miss::NearMisses;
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
    /// The policy inside one object of another unit.
    Wrapped,
}

pub struct Unit {
    pub shape: Shape,
    pub place: PathBuf,
    pub target: Target,
    /// How many of the input's sources are its own. The rest are lent from elsewhere.
    pub own_sources: usize,
    /// Whether it lies in a folder of samples or tests, below the path that was given.
    pub is_sample: bool,
}

impl Unit {
    pub fn new(shape: Shape, place: &Path, target: Target) -> Self {
        let own_sources = target.input.sources.len();
        Self { shape, place: place.to_owned(), own_sources, is_sample: false, target }
    }

    pub(super) fn holds_policy(&self) -> bool {
        let package = Package::read(&self.target.input).ok();
        package.iter().flat_map(Package::objects).any(|(_, it)| Class::of(it).is_gatekeepers())
    }

    /// Hands `read` the unit's own faults, and the objects that they were looked for in.
    pub fn lint<T>(
        &self,
        settings: &Settings,
        read: impl FnOnce(&mut Analysis<'_>, Vec<ObjectIx>) -> T,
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
        let are_samples = self.is_sample && matches!(self.shape, Shape::Loose | Shape::Wrapped);
        let is_whole = self.target.input.unbuilt.is_empty();
        analysis.outcome.findings.retain_mut(|finding| {
            if let Some(ix) = finding.place.object()
                && let Some(target) = other_target(graph, ix)
            {
                return is_own(ix) && becomes_a_note(finding, target);
            } else if (are_samples && is_about_deploying(finding))
                || (!is_whole && finding.lack.is_some())
            {
                return false;
            }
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
            // A template from elsewhere may be wrong only for the kinds that this unit uses it on.
            let is_about_its_use = [RuleId::AbsentInput, RuleId::OptionalField]
                .contains(&finding.rule)
                && finding.related.is_some_and(is_own);
            finding
                .place
                .object()
                .is_none_or(|ix| (is_own(ix) || is_about_its_use) && !is_noise(ix))
        });
        let objects = graph.deployed().map(|(ix, _)| ix);
        let objects =
            objects.filter(|&ix| is_own(ix) && other_target(graph, ix).is_none()).collect();
        Ok(read(&mut analysis, objects))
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
            Shape::List | Shape::Overlay | Shape::Chart | Shape::Wrapped => true,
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

pub(super) fn is_among_samples(path: &Path) -> bool {
    const FOLDERS: [&str; 9] = [
        "e2e", "example", "examples", "fixtures", "sample", "samples", "test", "testdata", "tests",
    ];
    path.iter().any(|name| FOLDERS.iter().any(|folder| name.eq_ignore_ascii_case(folder)))
}

/// Whether it matters only if the object is deployed, and with just these others.
fn is_about_deploying(finding: &Finding) -> bool {
    use RuleId::*;
    finding.severity != Severity::Error && finding.lack.is_some()
        || matches!(
            finding.rule,
            Bypass | DuplicateObject | MutatorConflict | LockOut | SelfDenial | Unjudged
        )
}

/// The target of a template, or of a constraint's template, that is written for another tool.
fn other_target<'a>(graph: &Graph<'a>, ix: ObjectIx) -> Option<&'a str> {
    let template = Some(ix).filter(|_| graph.class(ix) == Some(Class::Template));
    let targets =
        graph.package[template.or(graph.template_of(ix))?].node.dig(&["spec", "targets"])?;
    // Older tools have a mapping from the name.
    let named = || targets.entries().first()?.0.text();
    let name = targets.items().next().map_or_else(named, |it| it.text_at(&["target"]))?;
    let is_ours = NearMisses::new([code::Target::NAME]).closest(name, |_| true).is_some();
    Some(name).filter(|it| {
        it.contains('.') && !it.contains("gatekeeper") && !it.contains('{') && !is_ours
    })
}

/// One finding about each such template stays, and says just that.
fn becomes_a_note(finding: &mut Finding, target: &str) -> bool {
    finding.message = format!(
        "templates for {target:?}, and their constraints, are for another tool and were not checked"
    );
    finding.help = format!("Gatekeeper knows only the target {}", code::Target::NAME).into();
    (finding.severity, finding.lack) = (Severity::Info, Some(Lack::Target(target.to_owned())));
    finding.rule == RuleId::TemplateTargets
}

/// The folder of the nearest Kptfile, as it was before any split.
fn own_package(graph: &Graph<'_>, ix: ObjectIx) -> Option<RelPath> {
    let package = graph.package;
    let file = graph.stages_as_read.of_path(package[ix].file.as_ref()?).1;
    file.ancestors().find(|folder| package.kptfile_in(folder).is_some())
}
