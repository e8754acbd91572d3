//! One package beside what it was in the base.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::applier::Ordering;
use crate::change::replay::Order;
use crate::change::{Change, Revision};
use crate::finding::RuleId;
use crate::graph::{Graph, Role};
use crate::live::LiveId;
use crate::workspace::{Loaded, Repository, Target};

pub struct Pair {
    /// Where it is now, or was.
    pub path: PathBuf,
    /// Empty once it is deleted. `None` where the caller has it.
    pub target: Option<Target>,
    /// To its own objects.
    pub changes: Vec<Change>,
    /// With what other packages lend it.
    pub(super) revisions: [Revision; 2],
    pub(super) lent: BTreeSet<LiveId>,
    pub(super) order: Option<Order>,
    /// Whether Flux surely applies it apart from the other packages.
    pub(super) has_own_kustomization: bool,
}

impl Pair {
    /// `is_to_be_rendered` takes today's objects for being where `render` is about to put them.
    pub(super) fn new(
        path: PathBuf,
        sides: [Option<&Loaded<'_>>; 2],
        is_to_be_rendered: bool,
    ) -> Self {
        let applier =
            sides.into_iter().rev().flatten().find_map(Loaded::known_applier).unwrap_or_default();
        let configs = sides.map(|side| side.map(|it| it.config.for_applier(applier)));
        let [then, now] =
            [0, 1].map(|at| Some(Graph::new(&sides[at]?.package, configs[at].as_ref()?)));
        let revisions =
            [(&then, true), (&now, !is_to_be_rendered)].map(|(graph, is_as_applied)| {
                graph.as_ref().map(|it| Revision::of(it, is_as_applied)).unwrap_or_default()
            });
        // A first deploy has nothing live to break.
        let latest = then.as_ref().map(|then| now.as_ref().unwrap_or(then));
        let order = latest
            .filter(|it| !it.config.ignore.contains(&RuleId::UnsafeChange))
            .and_then(Order::of);
        let is_listed = Repository::around(&path)
            .and_then(|it| it.listed_below(&path))
            .is_ok_and(|all| all.contains(&PathBuf::new()));
        let has_own_kustomization = [&then, &now].into_iter().flatten().any(|graph| {
            graph.config.applier().ordering == Ordering::FluxKustomizations
                && (is_listed || graph.with_role(Role::Flux).next().is_some())
        });
        let changes = revisions[0].changes_to(&revisions[1]);
        Self {
            path,
            target: None,
            changes,
            revisions,
            lent: BTreeSet::new(),
            order,
            has_own_kustomization,
        }
    }

    pub(super) fn differs(&self) -> bool {
        !self.changes.is_empty() || self.revisions[0].differing(&self.revisions[1]).next().is_some()
    }
}
