//! Packages that `gatefold apply` would deploy as something else than their author sees.

use foldhash::HashSet;

use super::{Omission, Options, Plan};
use crate::config::Stage;
use crate::gatekeeper;
use crate::graph::Samples;
use crate::krm::kustomization::Entry;
use crate::krm::{Form, RelPath, Visibility};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// An empty set would also make kpt prune all that is live.
    #[error("the package holds nothing to deploy")]
    Empty,
    #[error(
        "the kustomization in {folder}/ needs building ({cause}): run `kustomize build | gatefold apply -`"
    )]
    NeedsBuilding { folder: RelPath, cause: String },
    #[error("kpt needs an inventory in {0}/: run `kpt live init` there, or use --with kubectl")]
    NoInventory(RelPath),
    #[error("with a stage, kpt would prune the other stage of the package; leave stage unset")]
    Staged,
    #[error("in place, a stage would delete the others; run `{0}`, and commit that folder")]
    NeedsOutput(String),
    #[error("{0}")]
    WouldPrune(String),
}

impl Plan<'_> {
    pub fn refusal(&self) -> Option<Refusal> {
        let refusal = if self.uses_inventories() { self.refusal_for_kpt() } else { self.unbuilt() };
        refusal.or_else(|| self.sent.is_empty().then_some(Refusal::Empty))
    }

    /// An empty package is how one uninstalls.
    pub fn refusal_under(&self, options: &Options) -> Option<Refusal> {
        let uninstalls = options.allows_empty && self.prunes_policy(options);
        self.refusal().filter(|refusal| !(uninstalls && matches!(refusal, Refusal::Empty)))
    }

    /// The files as they are would not be what kustomize builds from them.
    fn unbuilt(&self) -> Option<Refusal> {
        let (graph, input) = (self.graph, self.graph.package.input);
        graph.kustomizations.iter().next()?;
        let visible =
            input.sources.iter().filter(|source| source.visibility == Visibility::Visible);
        let read: HashSet<_> = visible.filter_map(|source| source.path.as_ref()).collect();
        let is_read = |entry: &&Entry<'_>| {
            entry.target.as_ref().is_some_and(|path| {
                // A function is not shown every file.
                input.form == Form::Stream
                    || read.contains(path)
                    || graph.kustomizations.get(path).is_some()
            })
        };
        let mut built =
            graph.kustomizations.iter().filter(|found| !graph.listing.leaves_out(&found.folder));
        built.find_map(|found| {
            let unread = found.entries.iter().find(|entry| !is_read(entry));
            let cause = found.transform.or(unread.map(|entry| entry.text))?.to_owned();
            Some(Refusal::NeedsBuilding { folder: found.folder.clone(), cause })
        })
    }

    /// kpt prunes whatever it is not given, so nothing that it would send may be left out by accident.
    fn refusal_for_kpt(&self) -> Option<Refusal> {
        let (graph, package) = (self.graph, self.graph.package);
        if !self.inventories.iter().any(|found| found.stage != Some(Stage::Pre)) {
            let folder =
                if self.layout.is_per_stage { Stage::Post.folder() } else { RelPath::default() };
            return Some(Refusal::NoInventory(folder));
        }
        if graph.config.stage.is_some() {
            return Some(Refusal::Staged);
        }
        if let Some(chart) = package.input.charts.first() {
            return Some(Refusal::WouldPrune(format!(
                "{} is a Helm chart, which is not sent, so kpt would prune what is live of it; list it in .krmignore",
                package.input.label(chart)
            )));
        }
        let samples = Samples::of(graph);
        self.omitted.iter().find_map(|&(ix, omission)| {
            let object = &package[ix];
            let problem = match omission {
                Omission::Incomplete => "lacks an apiVersion, a kind or a name".to_owned(),
                // A patch has the identity of what it patches, which stays in kpt's set.
                _ if !self.is_below_an_inventory(ix) || graph.find(graph.id(ix)).is_some() => {
                    return None;
                }
                // Whoever hides a sample means it to stay out of the cluster. The preflight finds a live one.
                Omission::Ignored | Omission::Excluded if samples.may_hold(object) => return None,
                Omission::Ignored if object.is_complete() && !gatekeeper::is_for_gator(object) => {
                    "is hidden by a nested .krmignore, which kpt live apply does not read".to_owned()
                }
                Omission::Excluded if object.is_complete() && !gatekeeper::is_for_gator(object) => {
                    "is excluded by gatefold.toml, which kpt live apply does not read".to_owned()
                }
                _ if omission.is_expected() => return None,
                _ => format!("({}) is omitted, since {omission}", graph.id(ix)),
            };
            let message = format!(
                "this object {problem}, so kpt would prune it if it is live; fix that, or mark it as local configuration"
            );
            let error = package.source_of(ix).error(object.node.range().start, message);
            self.layout.is_sent_by(self.with, graph, ix).then(|| Refusal::WouldPrune(error.to_string()))
        })
    }
}
