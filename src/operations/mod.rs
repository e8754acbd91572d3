//! The work of each command that can reach a cluster: which clusters, the way there, and what is
//! done in each. It tells a [`Watcher`], and prints nothing.

mod audit;
mod connection;
mod deploy;
mod diff;
mod fleet;
mod interruptions;
mod objects;
mod planning;
mod policies;
mod release;
mod rounds;
mod watcher;

pub use audit::{Offenders, audit};
pub use connection::{Access, LeftInForce};
pub use deploy::{Standing, apply, wait};
pub use diff::diff;
pub use fleet::Place;
pub use objects::{ObjectsRequest, judge_objects};
pub use planning::{Deployment, ErrorFindings, With};
pub use rounds::{Ending, Outcomes, Row};
pub use watcher::Watcher;
