//! Decides, for each object, whether it is sent.

use strum::IntoEnumIterator;

use super::Omission;
use crate::applier::{Applier, Controller, Delivery, KPT, KUBECTL, Pruning};
use crate::config::marks::Generated;
use crate::config::{ApplierName, Stage};
use crate::finding::RuleId;
use crate::gatekeeper::Class;
use crate::graph::{Graph, Role};
use crate::krm::{GroupKind, ObjectIx, RelPath, helm};
use crate::layout::Layout;
use crate::policy::Install;

pub struct Plan<'p> {
    pub graph: &'p Graph<'p>,
    pub layout: &'p Layout,
    /// The applier that `gatefold apply` works with.
    pub with: &'static Applier,
    /// In the order of the package. [`Self::steps`] has the order of sending.
    pub sent: Vec<ObjectIx>,
    pub omitted: Vec<(ObjectIx, Omission)>,
    /// The kpt inventories in use, in the order of applying.
    pub inventories: Vec<Inventory>,
}

#[derive(Clone, Copy)]
pub struct Inventory {
    pub holder: ObjectIx,
    /// `None` if it records the whole package.
    pub stage: Option<Stage>,
}

impl Inventory {
    pub fn folder(self) -> RelPath {
        self.stage.map(Stage::folder).unwrap_or_default()
    }
}

impl<'p> Plan<'p> {
    /// Unless `with` says otherwise, a package that has an inventory goes through kpt, which alone
    /// can keep that inventory true.
    pub fn new(graph: &'p Graph<'p>, layout: &'p Layout, with: Option<&'static Applier>) -> Self {
        let with =
            with.unwrap_or(if graph.inventories().next().is_some() { &KPT } else { &KUBECTL });
        let mut plan = Self {
            graph,
            layout,
            with,
            sent: Vec::new(),
            omitted: Vec::new(),
            inventories: Vec::new(),
        };
        if plan.uses_inventories() {
            let stages = if layout.is_per_stage { &Stage::BOTH.map(Some)[..] } else { &[None] };
            plan.inventories.extend(stages.iter().filter_map(|&stage| {
                let holder = graph.inventory_in(&stage.map(Stage::folder).unwrap_or_default())?;
                Some(Inventory { holder, stage })
            }));
        }
        for (ix, _) in graph.package.objects() {
            match graph.class(ix) {
                Some(_) => match plan.why_not(ix) {
                    Some(omission) => plan.omitted.push((ix, omission)),
                    None => plan.sent.push(ix),
                },
                None if plan.is_live_config(ix) => plan.sent.push(ix),
                None => plan.omitted.extend(Omission::by_role(graph, ix).map(|why| (ix, why))),
            }
        }
        plan
    }

    pub fn uses_inventories(&self) -> bool {
        self.with.pruning == Pruning::ByInventory
    }

    pub fn is_for_helm(&self) -> bool {
        self.with.delivery == Delivery::HelmUpgrade
    }

    /// Whether kpt or Helm sends the object in the end, whatever gatefold sends ahead of it.
    pub fn is_handed_over(&self, ix: ObjectIx) -> bool {
        self.is_for_helm() || self.inventory_of(ix).is_some()
    }

    fn why_not(&self, ix: ObjectIx) -> Option<Omission> {
        let (graph, object) = (self.graph, &self.graph.package[ix]);
        match graph.config.stage {
            Some(stage) if stage != graph.stage(ix) && !graph.ignores(ix, RuleId::Stage) => {
                Some(Omission::OtherStage(stage))
            }
            // kpt has always sent the hooks that lie in its package, and would prune them.
            _ if helm::is_hook(object) && !self.uses_inventories() => Some(Omission::Hook),
            _ if self.is_stand_in(ix) && self.inventory_of(ix).is_none() => Some(Omission::StandIn),
            _ if !self.uses_inventories()
                && object.file.as_ref().is_some_and(|file| graph.listing.leaves_out(file)) =>
            {
                Some(Omission::Unlisted)
            }
            _ => None,
        }
    }

    /// kpt applies an unmarked ConfigMap below its inventory even if it configures a function, so
    /// leaving it out would prune it.
    fn is_live_config(&self, ix: ObjectIx) -> bool {
        let object = &self.graph.package[ix];
        self.graph.role(ix) == Role::FunctionConfig
            && object.group_kind == GroupKind::CONFIG_MAP
            && !object.is_local_config()
            && self.is_below_an_inventory(ix)
    }

    pub fn is_below_an_inventory(&self, ix: ObjectIx) -> bool {
        self.layout.file_of(self.graph, ix).is_some_and(|file| {
            self.inventories.iter().any(|found| file.below(found.folder().as_str()).is_some())
        })
    }

    /// Whether a plain `kpt live apply` would send it.
    pub fn is_read_by_kpt(&self, ix: ObjectIx) -> bool {
        self.is_below_an_inventory(ix) && self.layout.is_sent_by(self.with, self.graph, ix)
    }

    /// Whether a controller gets an object that `gatefold apply` would omit.
    pub fn is_still_sent(
        &self,
        ix: ObjectIx,
        why: Omission,
        controller: &'static dyn Controller,
    ) -> bool {
        let mut appliers = ApplierName::iter().map(ApplierName::applier);
        let applier = appliers.find(|it| it.controller() == Some(controller));
        let has_no_file = self.graph.package[ix].file.is_none();
        matches!(why, Omission::ForFlux | Omission::Hook)
            || applier.is_some_and(|it| has_no_file || self.layout.is_sent_by(it, self.graph, ix))
    }

    pub fn is_stand_in(&self, ix: ObjectIx) -> bool {
        self.graph.class(ix) == Some(Class::Crd)
            && Generated::of(&self.graph.package[ix]) == Some(Generated::StandInCrd)
    }

    pub fn stage(&self, ix: ObjectIx) -> Stage {
        match self.graph.class(ix) {
            Some(_) => self.graph.stage(ix),
            None => self.graph.stages.holding(&self.graph.package[ix]).unwrap_or(Stage::Post),
        }
    }

    /// The inventory that records a sent object.
    pub fn inventory_of(&self, ix: ObjectIx) -> Option<Inventory> {
        let mut inventories = self.inventories.iter().copied();
        inventories.find(|found| found.stage.is_none_or(|stage| stage == self.stage(ix)))
    }

    /// What the user has to set up for the package's applier.
    pub fn reminders(&self) -> Vec<&'static str> {
        match self.sent_of(Class::Template).next() {
            Some(_) => (self.graph.config.applier().reminders)(&self.graph.listing),
            None => Vec::new(),
        }
    }

    /// Where Gatekeeper's pods are looked for, besides by their label.
    pub fn gatekeeper_namespace(&self) -> &'p str {
        Install::new(self.graph).namespace
    }

    pub fn sent_of(&self, class: Class) -> impl Iterator<Item = ObjectIx> {
        self.sent.iter().copied().filter(move |&ix| self.graph.class(ix) == Some(class))
    }
}
