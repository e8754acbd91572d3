//! The plan of a deploy: every object is sent in a wave or omitted with a reason. `plan`, the
//! printed commands, `--dry-run` and `apply` all read that one value.

mod by_hand;
mod omission;
mod plan;
mod recipe;
mod refusal;
mod release;
pub mod run;
mod shell;
mod steps;
mod waves;

pub use omission::Omission;
pub use plan::{Inventory, Plan};
pub use recipe::Recipe;
pub use refusal::Refusal;
pub use release::{Release, ReleaseState};
pub use shell::{Build, Invocation, csv_field};
pub use steps::{DeployStep, Options};
