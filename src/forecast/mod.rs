//! What `gatefold diff` does: it sets the live policy beside the policy after a deploy, and judges
//! live objects by both. It only reads the cluster.

mod gaps;
mod impact;
mod inventory;
mod owners;
mod policies;
mod run;
mod scope;
mod shift;

pub use gaps::Gap;
pub use run::{Forecast, forecast};
pub use shift::{Direction, Shift};
