//! What several rules need to know of a package's Gatekeeper objects. Each part is worked out on
//! first use, so a run that has no need of the engines never starts them.

mod code;
mod conformance;
mod install;
pub mod kinds;
mod own_objects;
mod own_policy;
mod spelling;
mod versions;

use std::cell::OnceCell;

pub use code::Code;
pub use conformance::{Breach, Conformance, Standard, served_versions};
pub use install::{CONFIG_NAME, Install, namespace_labels};
pub use own_objects::{OwnObjects, OwnVerdict};
pub use own_policy::self_denying;
pub use spelling::{Speller, matched_resources};
pub use versions::{binding_of, misfits};

use crate::gatekeeper::Exemptions;
use crate::graph::Graph;

#[derive(Default)]
pub struct Policies<'a> {
    conformance: OnceCell<Conformance<'a>>,
    code: OnceCell<Code>,
    exemptions: OnceCell<Exemptions<'a>>,
    install: OnceCell<Install<'a>>,
    own_objects: OnceCell<OwnObjects<'a>>,
}

impl<'a> Policies<'a> {
    pub fn conformance(&self, graph: &Graph<'a>) -> &Conformance<'a> {
        self.conformance.get_or_init(|| Conformance::new(graph))
    }

    pub fn code(&self, graph: &Graph<'a>) -> &Code {
        self.code.get_or_init(|| Code::new(graph))
    }

    pub fn own_objects(&self, graph: &Graph<'a>) -> &OwnObjects<'a> {
        self.own_objects.get_or_init(|| OwnObjects::new(graph, self.install(graph)))
    }

    pub fn exemptions(&self, graph: &Graph<'a>) -> &Exemptions<'a> {
        self.exemptions.get_or_init(|| self.install(graph).exemptions())
    }

    pub fn install(&self, graph: &Graph<'a>) -> &Install<'a> {
        self.install.get_or_init(|| Install::new(graph))
    }
}
