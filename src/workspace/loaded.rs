//! A package with its configuration, and what the rules make of it.

use crate::applier::{Applier, Evidence};
use crate::config::{ApplierName, Config, Key};
use crate::deploy::Plan;
use crate::finding::RuleId;
use crate::graph::{Graph, Role};
use crate::krm::{Input, InputError, Package, RelPath, TypeFault};
use crate::rules::{self, Context, RuleSet, RulesOutcome};

pub struct Loaded<'i> {
    pub package: Package<'i>,
    pub config: Config,
}

pub struct Analysis<'a> {
    pub cx: Context<'a>,
    pub outcome: RulesOutcome,
}

impl<'i> Loaded<'i> {
    /// `config_file` is where the configuration came from, if that is inside the package.
    pub(super) fn new(
        input: &'i Input,
        config: Config,
        config_file: Option<RelPath>,
    ) -> Result<Self, InputError> {
        let mut package = Package::read(input)?;
        package.config_file = config_file;
        Ok(Self { package, config })
    }

    pub fn under(self, rules: RuleSet) -> Self {
        Self { config: self.config.under(rules), ..self }
    }

    /// The applier that the objects of its first `own_sources` show.
    pub(super) fn evident_applier(
        &self,
        own_sources: usize,
        may_be_kpts: bool,
    ) -> Option<ApplierName> {
        let Self { package, config } = self;
        let objects = package.objects().map(|(_, object)| object);
        // The stages' Kptfiles are there under every applier.
        let has_kptfile = package.kptfile_in(&RelPath::default()).is_some();
        ApplierName::evident(&Evidence {
            objects: objects.filter(|object| object.address.source < own_sources).collect(),
            is_kpt_package: may_be_kpts
                && (has_kptfile || Graph::new(package, config).inventories().next().is_some()),
        })
    }

    /// The one that is configured, or else the controller that its objects show.
    pub(super) fn known_applier(&self) -> Option<ApplierName> {
        let given = self.config.is_given(Key::Applier).then_some(self.config.applier);
        given.or_else(|| self.evident_applier(usize::MAX, false))
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(&self.package, &self.config)
    }

    pub fn analyse(&self) -> Analysis<'_> {
        let cx = self.context();
        Analysis { outcome: rules::run(&cx), cx }
    }

    /// For a command that runs no rules, and must not pass over what was meant for an object.
    pub fn graph(&self) -> Graph<'_> {
        Graph::new(&self.package, &self.config)
    }

    pub fn refuse_lost_objects(&self) -> Result<(), InputError> {
        let graph = self.graph();
        let mut lost = graph.with_role(Role::Incomplete).filter(|(ix, _)| {
            graph.loses_an_object(*ix) && !graph.ignores(*ix, RuleId::ObjectType)
        });
        lost.try_for_each(|(ix, object)| TypeFault::refuse(object, self.package.source_of(ix)))
    }

    /// Hands the deploy plan to `read`. `with` is the applier to deploy with, if the user chose one.
    pub fn plan<T>(&self, with: Option<&'static Applier>, read: impl FnOnce(&Plan<'_>) -> T) -> T {
        let cx = self.context();
        read(&Plan::new(&cx.graph, &cx.layout, with))
    }
}
