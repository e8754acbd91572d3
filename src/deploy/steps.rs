//! The plan as a list of steps, each with the sentence that announces it.

use std::fmt;

use super::Plan;
use super::plan::Inventory;
use super::waves::{Phase, Wave};
use crate::finding::{counted, listing};
use crate::gatekeeper::Class;
use crate::krm::ObjectIx;

pub enum DeployStep {
    Send(Wave),
    AwaitTemplates(Vec<ObjectIx>),
    /// Constraints, mutators and expansion templates.
    AwaitPolicy(Vec<(ObjectIx, Class)>),
    /// Even with no objects: kpt then prunes.
    Kpt(Inventory, Vec<ObjectIx>),
}

impl DeployStep {
    pub const KPT_ARGUMENTS: [&str; 4] = ["live", "apply", "-", "--inventory-policy=adopt"];
}

impl Plan<'_> {
    pub fn steps(&self) -> Vec<DeployStep> {
        let mut steps = Vec::new();
        let waves = self.waves();
        let in_order: Vec<_> = waves.iter().flat_map(|wave| wave.objects.clone()).collect();
        for mut wave in waves {
            // kpt cannot wait for Gatekeeper, so policy goes ahead of it, and it then adopts that.
            if wave.phase == Phase::Workloads {
                wave.objects.retain(|&ix| self.inventory_of(ix).is_none());
            }
            let classes = wave.objects.iter().filter_map(|&ix| Some((ix, self.graph.class(ix)?)));
            let templates: Vec<_> = classes
                .clone()
                .filter(|found| found.1 == Class::Template)
                .map(|(ix, _)| ix)
                .collect();
            let policy: Vec<_> = classes.filter(|(_, class)| class.is_policy()).collect();
            steps.extend((!wave.objects.is_empty()).then_some(DeployStep::Send(wave)));
            steps.extend((!templates.is_empty()).then_some(DeployStep::AwaitTemplates(templates)));
            steps.extend((!policy.is_empty()).then_some(DeployStep::AwaitPolicy(policy)));
        }
        steps.extend(self.inventories.iter().map(|&inventory| {
            let is_in_it = |ix: &ObjectIx| {
                self.inventory_of(*ix).is_some_and(|own| own.stage == inventory.stage)
            };
            DeployStep::Kpt(inventory, in_order.iter().copied().filter(is_in_it).collect())
        }));
        steps
    }
}

impl fmt::Display for DeployStep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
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
            Self::Kpt(inventory, objects) => {
                let what = inventory.stage.map_or("the whole package", <&str>::from);
                let (count, arguments) =
                    (counted(objects.len(), "object"), Self::KPT_ARGUMENTS.join(" "));
                write!(out, "apply {what} ({count}): kpt {arguments}")
            }
        }
    }
}
