//! What waits for what, in each applier's terms.

pub mod argocd_hook;
pub mod argocd_order;
pub mod argocd_prune;
pub mod argocd_server_side;
pub mod config_sync_edge;
pub mod dependency_cycle;
pub mod depends_on;
pub mod invalid_dependency;
pub mod stage_order;
pub mod stand_in_crd;
