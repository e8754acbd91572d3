//! Talks to a cluster, only ever by running the user's own `kubectl` and `kpt`.

mod apply;
mod failure;
mod progress;
mod refusals;
mod steps;
mod tool;
mod wait;

pub use apply::run;
pub use failure::Failure;
pub use steps::{Step, steps, templates};
pub use tool::{Cluster, Tool};
