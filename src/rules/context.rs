//! All that is known of a package before any rule runs.

use crate::admission::Rewrites;
use crate::config::Config;
use crate::gatekeeper::Exemptions;
use crate::gatekeeper::action::Action;
use crate::graph::Graph;
use crate::krm::{ObjectIx, Package};
use crate::layout::Layout;
use crate::policy::kinds::Kinds;
use crate::policy::{Code, Conformance, Install, OwnObjects, Policies, binding_of};

pub struct Context<'a> {
    pub package: &'a Package<'a>,
    pub config: &'a Config,
    pub graph: Graph<'a>,
    pub layout: Layout,
    pub rewrites: Rewrites<'a>,
    pub(super) kinds: Kinds<'a>,
    policies: Policies<'a>,
}

impl<'a> Context<'a> {
    pub fn new(package: &'a Package<'a>, config: &'a Config) -> Self {
        let graph = Graph::new(package, config);
        let (layout, rewrites) = (Layout::new(&graph), Rewrites::plan(&graph));
        Self {
            package,
            config,
            graph,
            layout,
            rewrites,
            kinds: Kinds::default(),
            policies: Policies::default(),
        }
    }

    pub(super) fn conformance(&self) -> &Conformance<'a> {
        self.policies.conformance(&self.graph)
    }

    /// Only for rules that run under `check`: this starts the engines.
    pub(super) fn code(&self) -> &Code {
        self.policies.code(&self.graph)
    }

    /// This starts the engines too.
    pub(super) fn own_objects(&self) -> &OwnObjects<'a> {
        self.policies.own_objects(&self.graph)
    }

    pub(super) fn exemptions(&self) -> &Exemptions<'a> {
        self.policies.exemptions(&self.graph)
    }

    /// Whether a constraint denies even where Gatekeeper's Config or webhook exempts. `None` if
    /// that depends on the version.
    pub(super) fn denies_despite_exemptions(&self, constraint: ObjectIx) -> Option<bool> {
        let binding = binding_of(&self.graph, constraint).filter(|it| it.action == Action::Deny);
        binding.map_or(Some(false), |it| it.ignores_exemptions(self.install().versions))
    }

    /// The constraints of a template.
    pub(super) fn users_of(&self, template: ObjectIx) -> &[ObjectIx] {
        self.code().users.get(&template).map_or(&[], Vec::as_slice)
    }

    pub(super) fn install(&self) -> &Install<'a> {
        self.policies.install(&self.graph)
    }
}
