//! Who applies a package, and what they get. Each applier is one file that answers every question
//! of [`Applier`]; no other layer asks which one it is.

mod answers;
mod argocd;
mod choice;
mod config_sync;
mod controller;
mod flux;
mod helm;
mod kpt;
mod kubectl;
mod listing;

pub use answers::{Applier, Candidate, Delivery, Evidence, Ordering, Pruning};
pub use controller::{Controller, Holder, Record, SyncId, Tracking};
pub use helm::HELM;
pub use kpt::KPT;
pub use kubectl::KUBECTL;
pub use listing::Listing;
