//! Which rules hold however a package is laid out and applied.

use crate::finding::RuleId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Something is wrong with the objects.
    Fault,
    /// It is wrong for the applier.
    Applier,
    /// It is wrong on GKE Autopilot.
    Autopilot,
    /// The files are not as `render` would leave them.
    Layout,
}

impl RuleId {
    pub fn concern(self) -> Concern {
        use RuleId::*;
        match self {
            InvalidDependency | DependencyCycle | StrayConfig | ArgocdHook | ArgocdPrune
            | ArgocdServerSide | ConfigSyncEdge | FluxSubstitution => Concern::Applier,
            Autopilot | WebhookCoverage | PolicyCoverage | GuessedPlural => Concern::Autopilot,
            StageOrder
            | LeftOut
            | ClusterScope
            | DependsOn
            | StandInCrd
            | KustomizationMarker
            | ArgocdOrder
            | Quantity
            | ClusterIp
            | GatewayDefaults
            | SchemaDefaults
            | CaBundle
            | CreationTimestamp
            | CrdStatus
            | PreserveUnknownFields
            | Split
            | Stage
            | Flux
            | FluxMove
            | Deploy => Concern::Layout,
            _ => Concern::Fault,
        }
    }
}
