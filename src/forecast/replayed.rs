//! Replays a controller's next sync from what is live.

use std::rc::Rc;

use serde_json::Value;
use strum::IntoEnumIterator;

use crate::change::replay::{self, Order, Unsafe};
use crate::change::{Declared, Revision};
use crate::config::ApplierName;
use crate::deploy::{Diff, Plan};
use crate::finding::RuleId;
use crate::graph::Graph;
use crate::live::{self, LiveId};

/// `policy` is all that is live of it, whoever deployed it.
pub fn unsafe_changes(plan: &Plan<'_>, diff: &Diff, policy: &[Value]) -> Option<Vec<Unsafe>> {
    let controller =
        diff.controller.filter(|_| !plan.graph.config.ignore.contains(&RuleId::UnsafeChange))?;
    let applier = ApplierName::iter().find(|it| it.applier().controller() == Some(controller))?;
    let config = plan.graph.config.for_applier(applier);
    let graph = Graph::new(plan.graph.package, &config);
    let (package, order) = (Revision::of(&graph, true), Order::of(&graph)?);
    let declared = |object: &Value| {
        let turn =
            package.get(&LiveId::of(object)).map_or_else(|| order.turn_of(object), |it| it.turn);
        Rc::new(Declared::new(live::bare(object), turn))
    };
    let mut from = Revision::default();
    from.namespace.clone_from(&package.namespace);
    for object in policy.iter().chain(diff.changes.iter().filter_map(|it| it.before.as_ref())) {
        from.set(&LiveId::of(object), Some(&declared(object)));
    }
    let mut to = from.clone();
    diff.changes.iter().for_each(|it| to.set(&it.id, it.after.as_ref().map(declared).as_ref()));
    // A first deploy has nothing live to break.
    let is_live = package.iter().any(|(id, _)| from.get(id).is_some())
        || diff.changes.iter().any(|it| it.before.is_some());
    is_live.then(|| replay::unsafe_changes(&from, &to, order))
}
