//! What `gatefold diff` does: it sets a package beside the cluster or beside a base, and judges
//! objects by both policies. It only reads.

mod from_base;
mod from_cluster;
mod impact;
mod inventory;
mod outcome;
mod owners;
mod policies;
mod replayed;
mod unlisted;

pub use from_base::{BaseRequest, from_base};
pub use from_cluster::from_cluster;
pub use outcome::{Forecast, Forecasts};
