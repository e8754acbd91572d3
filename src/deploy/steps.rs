//! The plan as a list of steps, each with the sentence that announces it.

use std::fmt;
use std::path::PathBuf;

use foldhash::HashSet;

use super::plan::Inventory;
use super::waves::{Phase, Wave};
use super::{Plan, Release};
use crate::change::{self, Action, Snapshot, Write, trial};
use crate::finding::counted;
use crate::gatekeeper::Class;
use crate::krm::{ObjectIx, RelPath};

/// How `apply` was asked to go about it.
#[derive(Default)]
pub struct Options {
    pub force_conflicts: bool,
    /// Whether live policy is changed with no trial.
    pub is_direct: bool,
    /// The name of the ApplySet.
    pub set: Option<String>,
    pub prunes: bool,
    /// Whether a run may remove all of the package's live policy.
    pub allows_empty: bool,
    /// Where the package lies, in words that are the same on every machine if there are any.
    pub place: Option<String>,
    pub origin: Origin,
    pub release: Option<Release>,
    /// Whether `--with` was given.
    pub names_its_tool: bool,
}

impl Options {
    /// Whether they hold a choice that no controller offers.
    pub(super) fn is_for_apply(&self) -> bool {
        self.names_its_tool || self.release.is_some() || self.force_conflicts || self.is_direct
    }
}

/// Where the package was read from, to be compared with what a controller applies.
#[derive(Clone, Default)]
pub enum Origin {
    #[default]
    Stream,
    InRepository(RelPath),
    /// Outside any repository.
    OnDisk(PathBuf),
}

/// Those for a trial and for pruning are taken only if the cluster calls for them.
pub enum DeployStep {
    Preflight,
    Trial,
    NoTrial,
    Send(Wave),
    Await(Class, usize),
    PrunePolicy,
    EndTrial,
    /// With the number of its objects. Even with none: kpt then prunes.
    Kpt(Inventory, usize),
    /// With the number of objects that only Helm sends.
    Helm(usize),
    Prune,
    Prove,
}

impl DeployStep {
    pub const KPT_ARGUMENTS: [&str; 4] = ["live", "apply", "-", "--inventory-policy=adopt"];
}

impl Plan<'_> {
    /// What goes ahead of the workloads, and of kpt and Helm, which cannot wait for Gatekeeper.
    pub fn waves_ahead(&self) -> Vec<Wave> {
        self.waves().into_iter().filter(|wave| wave.phase != Phase::Workloads).collect()
    }

    /// The workloads that gatefold sends itself.
    pub fn waves_after(&self) -> Vec<Wave> {
        let mut waves = self.waves();
        waves.iter_mut().for_each(|wave| wave.objects.retain(|&ix| !self.is_handed_over(ix)));
        waves.retain(|wave| wave.phase == Phase::Workloads && !wave.objects.is_empty());
        waves
    }

    pub fn recorded_by(&self, inventory: Inventory) -> Vec<ObjectIx> {
        let objects = self.waves().into_iter().flat_map(|wave| wave.objects);
        let is_its = |own: Inventory| own.stage == inventory.stage;
        objects.filter(|&ix| self.inventory_of(ix).is_some_and(is_its)).collect()
    }

    pub fn helm_step(&self) -> DeployStep {
        let rest = self.waves().into_iter().filter(|wave| wave.phase == Phase::Workloads);
        DeployStep::Helm(rest.map(|wave| wave.objects.len()).sum())
    }

    /// Whether gatefold deletes the policy that has left the package, ahead of the workloads.
    pub fn prunes_policy(&self, options: &Options) -> bool {
        let may_differ = options.release.as_ref().is_some_and(|release| release.may_look_up);
        options.prunes || self.uses_inventories() || (self.is_for_helm() && !may_differ)
    }

    /// As far as they can be told with no cluster.
    pub fn steps(&self, options: &Options) -> Vec<DeployStep> {
        let (ahead, mut steps) = (self.waves_ahead(), vec![DeployStep::Preflight]);
        let (needed, mut has_policy) = (self.awaited_needs(&ahead), false);
        for wave in ahead {
            if wave.phase != Phase::Setup && !std::mem::replace(&mut has_policy, true) {
                steps.push(if options.is_direct { DeployStep::NoTrial } else { DeployStep::Trial });
            }
            let count = |is_it: &dyn Fn(ObjectIx) -> bool| {
                wave.objects.iter().filter(|&&ix| is_it(ix)).count()
            };
            let reported = [Class::Template].into_iter().chain(Class::POLICY);
            let reported =
                reported.map(|class| (class, count(&|ix| self.graph.class(ix) == Some(class))));
            let mut waits = vec![(Class::Other, count(&|ix| needed.contains(&ix)))];
            waits.extend(reported);
            waits.retain(|(_, count)| *count > 0);
            steps.push(DeployStep::Send(wave));
            steps.extend(waits.into_iter().map(|(class, count)| DeployStep::Await(class, count)));
        }
        steps.extend(self.prunes_policy(options).then_some(DeployStep::PrunePolicy));
        steps.push(DeployStep::EndTrial);
        steps.extend(self.waves_after().into_iter().map(DeployStep::Send));
        let inventories = self.inventories.iter();
        steps.extend(inventories.map(|&it| DeployStep::Kpt(it, self.recorded_by(it).len())));
        steps.extend(self.is_for_helm().then(|| self.helm_step()));
        steps.extend(options.prunes.then_some(DeployStep::Prune));
        steps.extend(has_policy.then_some(DeployStep::Prove));
        steps
    }

    /// Under kpt an edge also means "wait until it is up". Server-side apply only orders.
    pub fn awaited_needs(&self, waves: &[Wave]) -> HashSet<ObjectIx> {
        let objects = waves
            .iter()
            .flat_map(|wave| &wave.objects)
            .filter(|&&ix| self.inventory_of(ix).is_some());
        let needs = objects.flat_map(|&ix| self.graph.needs(ix)).copied();
        needs
            .filter(|&need| self.graph.class(need).is_some_and(|class| !class.is_gatekeepers()))
            .collect()
    }
}

impl fmt::Display for DeployStep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Preflight => out.write_str("check against the cluster: dry runs, rights and the owners of fields"),
            Self::Trial => out.write_str(
                "where live policy changes, put the new in force beside it: templates under a temporary kind, the rest as copies",
            ),
            Self::NoTrial => out.write_str(
                "skip the trial, at a risk: policy can misjudge until all of it has changed, and broken Rego reaches the live template",
            ),
            Self::Prove => out.write_str("check that the cluster enforces the policy"),
            Self::PrunePolicy => out.write_str("prune the constraints and mutators that have left the package"),
            Self::EndTrial => out.write_str("remove any trial"),
            Self::Prune => out.write_str("prune the rest of what has left the package"),
            Self::Send(Wave { phase, objects }) => {
                write!(out, "apply {phase} ({})", counted(objects.len(), "object"))
            }
            Self::Await(class, count) => {
                let objects = counted(*count, class.noun());
                match class {
                    _ if class.is_policy() => write!(out, "wait for {objects} to be enforced"),
                    _ if class.is_gatekeepers() => write!(out, "wait for {objects} to be ready"),
                    _ => write!(out, "wait for {objects} that policy depends on"),
                }
            }
            Self::Helm(rest) => {
                write!(out, "apply the rest ({}) and record the release: helm upgrade --install", counted(*rest, "object"))
            }
            Self::Kpt(inventory, objects) => {
                let what = inventory.stage.map_or("the whole package", <&str>::from);
                let (count, arguments) =
                    (counted(*objects, "object"), Self::KPT_ARGUMENTS.join(" "));
                write!(out, "apply {what} ({count}): kpt {arguments}")
            }
        }
    }
}

/// The sentence that announces a batch of writes.
pub fn heading(phase: change::Phase, writes: &[Write], live: &Snapshot) -> String {
    let Some(Write { id, action }) = writes.first() else { return String::new() };
    let is_temporary = |write: &Write| live.get(&write.id).is_some_and(trial::is_temporary);
    let what = match (action, id.class()) {
        _ if phase == change::Phase::Unblock => {
            "end first what denies this deploy's own writes, so that for some seconds its checks may be off".to_owned()
        }
        (Action::Copy(..), Class::Template) => "try the changed templates under a temporary kind".to_owned(),
        (Action::Copy(..), _) => "put the changed policy in force as temporary copies".to_owned(),
        (Action::Probe(_), _) => "add a temporary probe for synced data".to_owned(),
        (Action::Pause, _) => "pause the old constraints".to_owned(),
        (Action::Delete, _) if writes.iter().all(is_temporary) => "remove the trial".to_owned(),
        (Action::Delete, _) => "delete the policy that is not wanted".to_owned(),
        (_, Class::Template) => format!("apply {}", Phase::Templates),
        (_, class) if class.is_policy() => format!("apply {}", Phase::Policy),
        _ => format!("apply {}", Phase::Setup),
    };
    format!("{what} ({})", counted(writes.len(), "object"))
}
