//! The shell commands that carry out a plan.

use super::Invocation;
use super::by_hand::ByHand;
use super::publishing::Publishing;
use super::shell::word;
use crate::deploy::{Plan, Refusal};
use crate::finding::{Finding, Findings, RuleId};

#[derive(Default)]
pub struct Recipe {
    pub commands: Vec<String>,
    /// The same with the applier's own tools; empty where they would send other objects.
    pub by_hand: Vec<String>,
    /// Why there is no command.
    pub refusal: Option<Refusal>,
    /// Under a controller, what must point where.
    pub setup: Option<String>,
    /// Under a controller, all that happens from here. Otherwise the plan has the steps.
    pub steps: Vec<String>,
}

impl Recipe {
    pub fn new(plan: &Plan<'_>, invocation: &Invocation) -> Self {
        let config = plan.graph.config;
        if let Some(controller) = config.applier().controller() {
            let publishing = Publishing::new(plan, invocation, controller);
            let (commands, refusal) = match publishing.commands() {
                Ok(commands) => (commands, None),
                Err(refusal) => (Vec::new(), Some(refusal)),
            };
            let (setup, steps) = (Some(publishing.setup()), publishing.steps());
            return Self { commands, by_hand: Vec::new(), refusal, setup, steps };
        }
        let by_hand = ByHand { plan, invocation };
        // In place, a stage would delete the other one's files.
        let can_render = !invocation.is_pending || config.stage.is_none();
        let rendered = |commands: Vec<String>| -> Vec<_> {
            let render = invocation.is_pending.then(|| invocation.command("render", config));
            render.into_iter().chain(commands).collect()
        };
        let only = |commands| Self { commands, ..Self::default() };
        if let (Some(apply), None) = (invocation.building_command(config), plan.refusal()) {
            return only(vec![apply]);
        }
        match plan.refusal() {
            None if invocation.contexts.len() > 1 => {
                only(vec![invocation.cluster_command("apply", config)])
            }
            None => match by_hand.one_kpt_apply() {
                Some(commands) if can_render => only(rendered(commands)),
                _ => Self {
                    by_hand: by_hand.stage_by_stage().map(rendered).unwrap_or_default(),
                    ..only(vec![invocation.cluster_command("apply", config)])
                },
            },
            Some(Refusal::NeedsBuilding { .. }) if can_be_built(plan) => {
                let apply = invocation.piped_command("apply", config) + &invocation.context_flag();
                only(vec![format!("kustomize build {} | {apply}", word(&invocation.root))])
            }
            // A stage can be applied apart, with an inventory of its own that is yet to be made.
            Some(Refusal::NoInventory(folder)) if config.stage.is_none() => {
                let apply = invocation.cluster_command("apply", config);
                only(rendered(vec![by_hand.init(&folder), apply]))
            }
            refusal => Self { refusal, ..Self::default() },
        }
    }

    /// The finding of the rule `deploy`, which tells the user what to run next.
    pub fn finding(plan: &Plan<'_>, invocation: &Invocation) -> Option<Finding> {
        if plan.graph.deployed().next().is_none()
            || plan.graph.config.ignore.contains(&RuleId::Deploy)
        {
            return None;
        }
        let Self { commands, by_hand, refusal, setup, .. } = Self::new(plan, invocation);
        let mut message = match refusal {
            Some(refusal) => format!("this cannot be deployed as it is: {refusal}"),
            None => format!("deploy with `{}`", commands.join(" && ")),
        };
        if !by_hand.is_empty() {
            message += &format!(", or by hand with `{}`", by_hand.join(" && "));
        }
        message.extend(setup.map(|setup| format!("; {setup}")));
        message.extend(plan.reminders().into_iter().map(|reminder| format!("; {reminder}")));
        let mut out = Findings::new(RuleId::Deploy);
        out.note(message, "`gatefold plan` shows what waits for what");
        out.found.pop()
    }
}

fn can_be_built(plan: &Plan<'_>) -> bool {
    let graph = plan.graph;
    let dangling = graph.kustomizations.dangling(graph.package);
    graph.kustomizations.root().is_some()
        && dangling.iter().all(|(owner, _)| graph.listing.leaves_out(&owner.folder))
}
