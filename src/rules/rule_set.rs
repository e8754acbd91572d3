//! The rules that each command runs, where that is not just what the keys say.

use strum::IntoEnumIterator;

use super::Concern;
use crate::config::{ApplierName, Config, Key, Mode, Webhooks};
use crate::finding::RuleId;

#[derive(Clone, Copy)]
pub enum RuleSet {
    /// All that `render` runs, whatever the mode.
    Fixing,
    /// All of them, with each fix as a pending change.
    Checking,
    /// The same for a folder whose builds are checked too, and which needs no object of its own.
    CheckingSources,
    /// For what a build gives. That is deployed as it is, so only its faults count.
    CheckingBuild,
    /// Only whether the sync waves put the objects in order.
    CheckingWaves,
    /// Faults only. Unless an applier is configured, it is the one that the objects show, if any.
    Linting(Option<ApplierName>),
    /// Where the cluster will be asked whether it takes a wildcard rule, and which Gatekeeper it runs.
    Deploying,
    /// The same for a dry run, which asks nothing.
    Rehearsing,
    /// For a chart that Helm sends as it is, so that no rule may change it.
    Releasing,
}

impl Config {
    pub fn under(mut self, rules: RuleSet) -> Self {
        self.mode = match rules {
            RuleSet::Deploying | RuleSet::Rehearsing | RuleSet::Releasing => self.mode,
            RuleSet::Fixing => Mode::Fix,
            _ => Mode::Check,
        };
        match rules {
            RuleSet::Fixing | RuleSet::Checking => {}
            RuleSet::CheckingSources => self.ignore.push(RuleId::NothingChecked),
            RuleSet::CheckingBuild => self.keep_to_faults(true),
            RuleSet::CheckingWaves => {
                self.ignore.extend(RuleId::iter().filter(|rule| *rule != RuleId::ArgocdOrder));
            }
            RuleSet::Linting(evident) => {
                let is_configured = self.is_given(Key::Applier);
                self.applier = evident.filter(|_| !is_configured).unwrap_or(self.applier);
                self.keep_to_faults(is_configured || evident.is_some());
                self.ignore.push(RuleId::NothingChecked);
            }
            RuleSet::Deploying => (self.asks_the_cluster, self.learns_the_version) = (true, true),
            RuleSet::Rehearsing => self.asks_the_cluster = true,
            RuleSet::Releasing => {
                self.given.retain(|(key, _)| ![Key::Split, Key::EmitCrds].contains(key));
                self.keep_to_faults(false);
                self.webhooks = Some(Webhooks::Off);
            }
        }
        self
    }

    fn keep_to_faults(&mut self, is_applier_known: bool) {
        let is_for_autopilot = self.is_given(Key::Webhooks);
        self.ignore.extend(RuleId::iter().filter(|rule| match rule.concern() {
            Concern::Fault => false,
            Concern::Applier => !is_applier_known,
            Concern::Autopilot => !is_for_autopilot,
            Concern::Layout => true,
        }));
        self.stage = None;
    }
}
