//! What `gatefold diff`, `audit` and `test --live` do: they judge objects by the policy of a cluster,
//! of a package, or of both. They only read.

mod audit;
mod from_base;
mod from_cluster;
mod impact;
mod inventory;
mod listing;
mod live_test;
mod outcome;
mod overlay;
mod owners;
mod policies;
mod replayed;
mod unlisted;

pub use audit::{Audit, Offence, audit};
pub use from_base::{BaseRequest, from_base};
pub use from_cluster::from_cluster;
pub use live_test::{LiveTest, with_live_policy};
pub use outcome::{Forecast, Forecasts, Shifts};
pub use overlay::Overlay;
