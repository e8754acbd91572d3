//! The one set of keys behind every way of configuring gatefold.

mod key;
pub mod marks;
mod read;
mod set;
mod stage;
mod values;
mod version;

pub use key::{Key, choices};
pub use read::{API_VERSION, FUNCTION_NAME, KIND, is_own_step, own_step};
pub use stage::{Stage, Stages};
pub use values::{
    ApplierName, FailOn, FluxSourceKind, GroupResource, Inventory, KindPattern, Mode, Webhooks,
};
pub use version::Version;

use crate::finding::{Finding, RuleId, Severity};
use crate::krm::RelPath;

const EVERY_TEMPLATE: &str = "*";

/// `None` stands for a default that depends on other keys, or on what the package already says.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub mode: Mode,
    pub applier: ApplierName,
    pub split: Option<bool>,
    pub stage: Option<Stage>,
    pub inventory: Inventory,
    pub emit_crds: bool,
    pub webhooks: Option<Webhooks>,
    /// No key: set by the commands that let the cluster say whether it takes a rule as written.
    pub asks_the_cluster: bool,
    /// No key: set by the commands that go on to read Gatekeeper's version from the cluster.
    pub learns_the_version: bool,
    pub webhook_resources: Vec<GroupResource>,
    exempt_namespaces: Option<Vec<String>>,
    pub normalize: Option<bool>,
    pub schema_defaults: bool,
    external_templates: Vec<String>,
    pub forbid_kinds: Vec<KindPattern>,
    pub ignore: Vec<RuleId>,
    fail_on: Vec<FailOn>,
    pub gatekeeper_namespace: Option<String>,
    pub gatekeeper_version: Option<Version>,
    pub flux_source: Option<(FluxSourceKind, String)>,
    pub flux_path: Option<RelPath>,
    pub flux_namespace: Option<String>,
    pub flux_move: Option<marks::Move>,
    /// Each key that was set and its text, to repeat it in a command.
    pub given: Vec<(Key, String)>,
}

impl Config {
    pub fn is_given(&self, key: Key) -> bool {
        self.given.iter().any(|(given, _)| *given == key)
    }

    /// Whether `apply` and `diff` answer GKE Autopilot's refusal of a rule by narrowing it.
    pub fn narrows_where_refused(&self) -> bool {
        self.webhooks.is_none() && !self.ignore.contains(&RuleId::Autopilot)
    }

    pub fn exempt_namespaces(&self) -> Vec<&str> {
        match &self.exempt_namespaces {
            Some(namespaces) => namespaces.iter().map(String::as_str).collect(),
            None => vec!["kube-system"],
        }
    }

    /// Whether `failOn` makes an error of this finding. What is unjudged counts only by name.
    pub fn fails_on(&self, finding: &Finding) -> bool {
        match (finding.severity, finding.rule) {
            (Severity::Warning, rule) => self.fails_on_warning(rule),
            (_, rule) => rule == RuleId::Unjudged && self.fail_on.contains(&FailOn::Rule(rule)),
        }
    }

    pub fn fails_on_warning(&self, rule: RuleId) -> bool {
        self.fail_on.contains(&FailOn::Rule(rule)) || self.fail_on.contains(&FailOn::Warnings)
    }

    /// Those that are listed by name.
    pub fn external_templates(&self) -> impl Iterator<Item = &str> {
        self.external_templates.iter().map(String::as_str).filter(|kind| *kind != EVERY_TEMPLATE)
    }

    /// For a template that is not in the package. Takes a constraint's kind, or a template's name,
    /// which is that kind in lower case.
    pub fn is_external(&self, kind_or_name: &str) -> bool {
        self.external_templates.iter().any(|kind| kind == EVERY_TEMPLATE)
            || self.is_listed_as_external(kind_or_name)
    }

    pub fn is_listed_as_external(&self, kind_or_name: &str) -> bool {
        let is_name = !kind_or_name.contains(char::is_uppercase);
        self.external_templates().any(|kind| {
            kind == kind_or_name || (is_name && kind.eq_ignore_ascii_case(kind_or_name))
        })
    }
}
