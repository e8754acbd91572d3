//! Why an object of the package is not sent.

use crate::config::Stage;
use crate::graph::{Graph, Role};
use crate::krm::{ObjectIx, TypeFault, Visibility};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Omission {
    #[error("no kustomization lists it")]
    Unlisted,
    #[error("it lacks an apiVersion, a kind or a name")]
    Incomplete,
    #[error("a kustomization reads it as a patch or for a generator")]
    KustomizeInput,
    #[error("it belongs to a tool that no cluster serves")]
    Foreign,
    #[error("it is part of a Helm chart")]
    Chart,
    #[error("it is a Helm hook, which only Helm knows when to send")]
    Hook,
    #[error("it is for Flux, which applies a stage by it")]
    ForFlux,
    #[error("only kpt live apply needs a stand-in CRD; Gatekeeper makes the real one")]
    StandIn,
    #[error("the stage is set to {0}")]
    OtherStage(Stage),
    #[error("a .krmignore hides it")]
    Ignored,
    #[error("gatefold.toml excludes it")]
    Excluded,
    #[error("it is marked as local configuration")]
    LocalConfig,
    #[error("it configures a function")]
    FunctionConfig,
    #[error("it is for gator")]
    Suite,
    #[error("a gator suite uses it as a fixture")]
    Fixture,
}

impl Omission {
    /// `None` for what is deployed, and for what is no object at all: a Kptfile, an inventory, a
    /// kustomization, or YAML that has nothing to do with Kubernetes.
    pub fn by_role(graph: &Graph<'_>, ix: ObjectIx) -> Option<Self> {
        let omission = match graph.role(ix) {
            Role::Deployed(_) | Role::Kptfile | Role::Inventory | Role::Kustomization => {
                return None;
            }
            Role::Unlisted => Self::Unlisted,
            Role::Incomplete => Self::Incomplete,
            Role::KustomizeInput => Self::KustomizeInput,
            Role::Foreign => Self::Foreign,
            Role::Flux => Self::ForFlux,
            Role::Chart => Self::Chart,
            Role::Ignored if graph.package.source_of(ix).visibility == Visibility::Excluded => {
                Self::Excluded
            }
            Role::Ignored => Self::Ignored,
            Role::LocalConfig => Self::LocalConfig,
            Role::FunctionConfig => Self::FunctionConfig,
            Role::Suite => Self::Suite,
            Role::Fixture => Self::Fixture,
        };
        let object = &graph.package[ix];
        (object.is_nearly_complete() || TypeFault::of(object).is_some()).then_some(omission)
    }

    /// Whether the user asked for it in so many words, so that a count is news enough.
    pub fn is_expected(self) -> bool {
        !matches!(
            self,
            Self::Unlisted
                | Self::Incomplete
                | Self::KustomizeInput
                | Self::Foreign
                | Self::Chart
                | Self::Hook
                | Self::ForFlux
        )
    }
}
