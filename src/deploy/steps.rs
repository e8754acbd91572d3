//! The plan as a list of steps, each with the sentence that announces it.

use std::fmt;

use foldhash::HashSet;

use super::plan::Inventory;
use super::waves::{Phase, Wave};
use super::{Plan, Release};
use crate::finding::{counted, listing};
use crate::gatekeeper::Class;
use crate::krm::{ObjectIx, annotations};

/// How `apply` was asked to go about it.
#[derive(Default)]
pub struct Options {
    pub force_conflicts: bool,
    /// Whether changed templates skip the trial.
    pub is_direct: bool,
    /// The name of the ApplySet.
    pub set: Option<String>,
    pub prunes: bool,
    pub release: Option<Release>,
}

/// Those for a trial and for pruning are taken only if the cluster calls for them.
pub enum DeployStep {
    Preflight,
    Trial(Vec<ObjectIx>),
    NoTrial(Vec<ObjectIx>),
    Send(Wave),
    AwaitTemplates(Vec<ObjectIx>),
    /// Constraints, mutators and expansion templates.
    AwaitPolicy(Vec<(ObjectIx, Class)>),
    /// What a depends-on names, which kpt would wait for.
    AwaitNeeds(Vec<ObjectIx>),
    PrunePolicy,
    EndTrial,
    /// Even with no objects: kpt then prunes.
    Kpt(Inventory, Vec<ObjectIx>),
    /// With the objects that only Helm sends.
    Helm(Vec<ObjectIx>),
    Prune,
}

impl DeployStep {
    pub const KPT_ARGUMENTS: [&str; 4] = ["live", "apply", "-", "--inventory-policy=adopt"];
}

impl Plan<'_> {
    /// What gatefold sends itself. kpt and Helm cannot wait for Gatekeeper, so policy goes ahead.
    pub fn direct_waves(&self) -> Vec<Wave> {
        let mut waves = self.waves();
        for Wave { phase, objects } in &mut waves {
            objects.retain(|&ix| {
                !self.is_handed_over(ix)
                    || (*phase != Phase::Workloads && !self.is_filled_in_by_kpt(ix))
            });
        }
        waves.retain(|wave| !wave.objects.is_empty());
        waves
    }

    fn is_filled_in_by_kpt(&self, ix: ObjectIx) -> bool {
        self.uses_inventories()
            && self.graph.package[ix].annotation(annotations::APPLY_TIME_MUTATION).is_some()
    }

    /// Whether gatefold deletes the policy that has left the package, ahead of the workloads.
    pub fn prunes_policy(&self, options: &Options) -> bool {
        let may_differ = options.release.as_ref().is_some_and(|release| release.may_look_up);
        options.prunes || self.uses_inventories() || (self.is_for_helm() && !may_differ)
    }

    pub fn steps(&self, options: &Options) -> Vec<DeployStep> {
        let (early, late): (Vec<_>, Vec<_>) =
            self.direct_waves().into_iter().partition(|wave| wave.phase != Phase::Workloads);
        let needed = self.awaited_needs(&early);
        let mut steps = vec![DeployStep::Preflight];
        for wave in early {
            let templates = self.templates_among(&wave.objects);
            if !templates.is_empty() {
                steps.push(if options.is_direct {
                    DeployStep::NoTrial(templates)
                } else {
                    DeployStep::Trial(templates)
                });
            }
            let needs: Vec<_> =
                wave.objects.iter().copied().filter(|ix| needed.contains(ix)).collect();
            let waits = self.waits_for(&wave.objects);
            steps.push(DeployStep::Send(wave));
            steps.extend((!needs.is_empty()).then_some(DeployStep::AwaitNeeds(needs)));
            steps.extend(waits);
        }
        steps.extend(self.prunes_policy(options).then_some(DeployStep::PrunePolicy));
        steps.push(DeployStep::EndTrial);
        steps.extend(late.into_iter().map(DeployStep::Send));
        steps.extend(self.kpt_steps());
        if self.is_for_helm() {
            let rest = self.waves().into_iter().filter(|wave| wave.phase == Phase::Workloads);
            steps.push(DeployStep::Helm(rest.flat_map(|wave| wave.objects).collect()));
        }
        steps.extend(options.prunes.then_some(DeployStep::Prune));
        steps
    }

    fn kpt_steps(&self) -> Vec<DeployStep> {
        let mut steps = Vec::new();
        for &inventory in &self.inventories {
            let mut objects: Vec<_> =
                self.waves().into_iter().flat_map(|wave| wave.objects).collect();
            objects.retain(|&ix| {
                self.inventory_of(ix).is_some_and(|own| own.stage == inventory.stage)
            });
            let filled_in: Vec<_> =
                objects.iter().copied().filter(|&ix| self.is_filled_in_by_kpt(ix)).collect();
            steps.push(DeployStep::Kpt(inventory, objects));
            steps.extend(self.waits_for(&filled_in));
        }
        steps
    }

    fn templates_among(&self, objects: &[ObjectIx]) -> Vec<ObjectIx> {
        objects
            .iter()
            .copied()
            .filter(|&ix| self.graph.class(ix) == Some(Class::Template))
            .collect()
    }

    fn waits_for(&self, objects: &[ObjectIx]) -> impl Iterator<Item = DeployStep> + use<> {
        let classes = objects.iter().filter_map(|&ix| Some((ix, self.graph.class(ix)?)));
        let policy: Vec<_> = classes.filter(|(_, class)| class.is_policy()).collect();
        let templates = self.templates_among(objects);
        let templates = (!templates.is_empty()).then_some(DeployStep::AwaitTemplates(templates));
        templates.into_iter().chain((!policy.is_empty()).then_some(DeployStep::AwaitPolicy(policy)))
    }

    /// Under kpt an edge also means "wait until it is up". Server-side apply only orders.
    fn awaited_needs(&self, waves: &[Wave]) -> HashSet<ObjectIx> {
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
            Self::Trial(_) => out.write_str("put each changed template in force under a temporary kind"),
            Self::NoTrial(_) => out.write_str(
                "skip the trial, at a risk: a changed template's constraints can misjudge until they follow it, and broken Rego reaches the live template",
            ),
            Self::AwaitNeeds(needs) => write!(out, "wait for {} that policy depends on", counted(needs.len(), "object")),
            Self::PrunePolicy => out.write_str("prune the constraints and mutators that have left the package"),
            Self::EndTrial => out.write_str("remove any trial"),
            Self::Prune => out.write_str("prune the rest of what has left the package"),
            Self::Send(Wave { phase, objects }) => {
                write!(out, "apply {phase} ({})", counted(objects.len(), "object"))
            }
            Self::AwaitTemplates(templates) => {
                write!(out, "wait for {} to be ready", counted(templates.len(), "template"))
            }
            Self::AwaitPolicy(policy) => {
                let counts = Class::POLICY.into_iter().filter_map(|class| {
                    let count = policy.iter().filter(|found| found.1 == class).count();
                    (count > 0).then(|| counted(count, class.noun()))
                });
                write!(out, "wait for {} to be enforced", listing(counts, "and"))
            }
            Self::Helm(rest) => {
                write!(out, "apply the rest ({}) and record the release: helm upgrade --install", counted(rest.len(), "object"))
            }
            Self::Kpt(inventory, objects) => {
                let what = inventory.stage.map_or("the whole package", <&str>::from);
                let (count, arguments) =
                    (counted(objects.len(), "object"), Self::KPT_ARGUMENTS.join(" "));
                write!(out, "apply {what} ({count}): kpt {arguments}")
            }
        }
    }
}
