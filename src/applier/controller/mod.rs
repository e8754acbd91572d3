//! The appliers that run in the cluster: how each marks, records and writes what it applies.

mod argocd;
mod config_sync;
mod flux;
mod habits;

pub(super) use argocd::ArgoCd;
pub(super) use config_sync::ConfigSync;
pub(super) use flux::Flux;
pub use habits::{Controller, Holder, Record, SyncId, Tracking};
