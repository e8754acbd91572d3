//! What is to be shown, and what comes of trying.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::change::{Change, Problem, Snapshot};
use crate::deploy::Plan;
use crate::deploy::item::Items;
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::live::{self, LiveId};

pub struct Claim<'c> {
    /// The package's templates, constraints, mutators and expansion templates.
    pub policy: BTreeMap<LiveId, Value>,
    pub live: &'c Snapshot,
    /// What is yet to be deployed.
    pub changes: &'c [Change],
    pub is_data_confirmed: bool,
    /// How long a webhook gets to answer.
    pub patience: Duration,
}

#[derive(Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
    pub warnings: Vec<(LiveId, String)>,
    /// What could not be checked, and why.
    pub unconfirmed: Vec<String>,
}

/// How a request that stores nothing came out.
pub enum Answer {
    Given,
    /// With what happened instead.
    Missing(String),
    /// With the reason why no request could tell.
    Unknown(String),
}

impl Claim<'_> {
    pub(super) fn of_class(&self, class: Class) -> impl Iterator<Item = (&LiveId, &Value)> + Clone {
        self.policy.iter().filter(move |(id, _)| id.class() == class)
    }
}

/// What does not ignore the rule, each with its live status. `more` is what a tool has sent.
pub fn policy_of(
    plan: &Plan<'_>,
    items: &Items,
    live: &Snapshot,
    more: &[Value],
) -> BTreeMap<LiveId, Value> {
    if plan.graph.config.ignore.contains(&RuleId::NotEnforced) {
        return BTreeMap::new();
    }
    let all = items.values().map(|item| &item.desired).chain(more);
    let all =
        all.map(|object| (LiveId::of(object), object)).filter(|(id, _)| id.class().has_reports());
    let mut policy: BTreeMap<_, _> = all.map(|(id, object)| (id, object.clone())).collect();
    for (_, item) in items.iter().filter(|(ix, _)| plan.graph.ignores(**ix, RuleId::NotEnforced)) {
        policy.remove(&item.id);
    }
    for (id, object) in &mut policy {
        let status = live.get(id).map_or(&Value::Null, |stored| &stored["status"]);
        live::set(object, &["status"], status.clone());
    }
    policy
}
