//! The commands that deploy a package with kubectl and kpt alone. They are given only where those
//! tools, which walk folders by their own rules, would send just what the plan sends.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Invocation;
use super::shell::{kubectl_word, word};
use crate::applier::{Applier, Delivery, KPT, KUBECTL};
use crate::config::{Stage, Stages};
use crate::deploy::{Omission, Plan};
use crate::gatekeeper::Class;
use crate::graph::Role;
use crate::krm::{Form, ObjectIx, RelPath};

pub struct ByHand<'b> {
    pub plan: &'b Plan<'b>,
    pub invocation: &'b Invocation,
}

impl ByHand<'_> {
    /// With stand-in CRDs, one plain `kpt live apply` is enough.
    pub fn one_kpt_apply(&self) -> Option<Vec<String>> {
        let (graph, root) = (self.plan.graph, RelPath::default());
        if !graph.config.emit_crds || self.plan.layout.is_per_stage {
            return None;
        }
        if self.invocation.root == "-" {
            return Some(vec![format!("kpt live apply -{}", self.invocation.context_flag())]);
        }
        (graph.package.has_files() && self.kpt_agrees(None)).then(|| self.kpt(&root, ""))
    }

    pub fn stage_by_stage(&self) -> Option<Vec<String>> {
        let (graph, root) = (self.plan.graph, RelPath::default());
        let is_late = |ix| graph.stage(ix) == Stage::Post;
        if !self.plan.layout.is_split
            || graph.stages == Stages::Three
            || self.plan.sent_of(Class::Template).any(is_late)
        {
            return None;
        }
        let is_for_kpt = self.plan.uses_inventories()
            || (graph.config.applier().delivery == Delivery::KptLive
                && graph.package.kptfile_in(&root).is_some());
        let (first, then) = if is_for_kpt && self.plan.layout.is_per_stage {
            let [pre, post] = Stage::BOTH
                .map(|stage| self.kpt_agrees(Some(stage)).then(|| self.kpt(&stage.folder(), "")));
            (pre?, post?)
        } else if is_for_kpt {
            let whole = self.kpt_agrees(None).then(|| self.kpt(&root, " --inventory-policy adopt"));
            (self.kubectl(Stage::Pre)?, whole?)
        } else {
            (self.kubectl(Stage::Pre)?, self.kubectl(Stage::Post)?)
        };
        Some([first, vec![self.invocation.cluster_command("wait", graph.config)], then].concat())
    }

    pub fn init(&self, folder: &RelPath) -> String {
        format!(
            "kpt live init {}{}",
            word(&self.invocation.path(folder)),
            self.invocation.context_flag()
        )
    }

    fn kpt(&self, folder: &RelPath, flags: &str) -> Vec<String> {
        let init = self.plan.graph.inventory_in(folder).is_none().then(|| self.init(folder));
        let (path, context) = (word(&self.invocation.path(folder)), self.invocation.context_flag());
        let apply = format!("kpt live apply {path}{flags}{context}");
        init.into_iter().chain([apply]).collect()
    }

    fn file_of(&self, ix: ObjectIx) -> Option<&RelPath> {
        self.plan.layout.file_of(self.plan.graph, ix)
    }

    fn sent_in(&self, stage: Option<Stage>) -> HashSet<ObjectIx> {
        let sent = self.plan.sent.iter().copied();
        sent.filter(|&ix| stage.is_none_or(|stage| self.plan.stage(ix) == stage)).collect()
    }

    /// The objects that `applier` finds by walking `folder`. `None` if it finds more than we read.
    fn found_by(&self, applier: &Applier, folder: &RelPath) -> Option<HashSet<ObjectIx>> {
        let (graph, input) = (self.plan.graph, self.plan.graph.package.input);
        let is_inside = |path: &RelPath| path.below(folder.as_str()).is_some();
        let is_opened = |file: &RelPath| {
            let extension = file.file_name().rsplit_once('.').map(|(_, extension)| extension);
            is_inside(file) && extension.is_some_and(|found| applier.extensions.contains(&found))
        };
        if input.other_files.iter().chain(&input.links).any(is_opened)
            || input.outputs.iter().any(is_inside)
        {
            return None;
        }
        let objects = graph.package.objects().map(|(ix, _)| ix).filter(|&ix| {
            self.file_of(ix).is_some_and(is_opened)
                && self.plan.layout.is_sent_by(applier, graph, ix)
        });
        Some(objects.collect())
    }

    fn kpt_agrees(&self, stage: Option<Stage>) -> bool {
        let graph = self.plan.graph;
        let Some(mut found) = self.found_by(&KPT, &stage.map(Stage::folder).unwrap_or_default())
        else {
            return false;
        };
        found.retain(|&ix| !matches!(graph.role(ix), Role::Kptfile | Role::Inventory));
        for (ix, _) in self.plan.omitted.iter().filter(|(_, why)| *why == Omission::StandIn) {
            found.remove(ix);
        }
        found == self.sent_in(stage)
    }

    /// One call for the stage's folder and for the files that are pinned outside it.
    fn kubectl(&self, stage: Stage) -> Option<Vec<String>> {
        let (graph, sent) = (self.plan.graph, self.sent_in(Some(stage)));
        // kubectl sends files in the order of their names.
        let is_setup = |&ix: &ObjectIx| {
            matches!(graph.class(ix), Some(Class::Crd | Class::Namespace | Class::Install))
        };
        if sent.iter().any(is_setup) || self.may_gain_config() {
            return None;
        }
        let mut found = self.found_by(&KUBECTL, &stage.folder())?;
        let folder = (!found.is_empty()).then(|| stage.folder());
        let pinned: BTreeSet<_> =
            sent.difference(&found).filter_map(|&ix| self.file_of(ix)).collect();
        let staying = pinned.iter().flat_map(|file| graph.package.objects_in(file));
        found.extend(staying.filter(|ix| !self.plan.layout.moves.contains_key(ix)));
        let paths = folder.iter().chain(pinned);
        let files: String = paths
            .map(|path| format!(" -f {}", kubectl_word(&self.invocation.path(path))))
            .collect();
        let context = self.invocation.context_flag();
        let command =
            (!files.is_empty()).then(|| format!("kubectl apply --server-side -R{files}{context}"));
        (found == sent).then(|| command.into_iter().collect())
    }

    /// Whether the split may put a file in a stage that kubectl would send. A function plans before
    /// those files exist.
    fn may_gain_config(&self) -> bool {
        let graph = self.plan.graph;
        graph.package.input.form == Form::Stream
            && !graph.config.applier().needs_bare_stages
            && graph.package.objects().any(|(ix, object)| match graph.role(ix) {
                Role::Kustomization => true,
                Role::FunctionConfig | Role::LocalConfig => {
                    object.folder().is_some_and(|folder| !folder.is_root())
                }
                _ => false,
            })
    }
}
