//! Talks to a cluster, only ever by running the user's own `kubectl` and `kpt`.

mod apply;
mod failure;
mod program;
mod progress;
mod tool;
mod wait;

pub use apply::run;
pub use failure::Failure;
use program::Tool;
pub use tool::Cluster;
