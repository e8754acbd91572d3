//! The plan of a deploy, in which every object is sent in a wave or omitted with a reason, and its
//! run against a cluster. A run reaches that only through `Api`, emits events and prints nothing.

mod diff;
mod execute;
mod failure;
mod goal;
mod item;
mod next_sync;
mod observe;
mod omission;
mod other_runs;
mod owner;
mod plan;
mod preflight;
mod proof;
mod prune;
mod recovery;
mod refusal;
mod release;
mod run;
mod steps;
mod substitution;
mod under_controller;
mod versions;
mod wait;
mod waves;
mod workloads;

pub use diff::{Diff, diff};
pub use failure::Failure;
pub use omission::Omission;
pub use other_runs::trials;
pub use owner::{Turns, release_state};
pub use plan::{Inventory, Plan};
pub use proof::{Enforcement, enforcement};
pub use refusal::Refusal;
pub use release::{Release, ReleaseState, csv_field};
pub use run::deploy;
pub use steps::{DeployStep, Options, Origin};
pub use versions::Gatekeepers;
pub use wait::wait_for_templates;
#[cfg(test)]
pub use {execute::Decide, run::deploy_by};
