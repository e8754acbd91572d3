//! Everything that is settled before anything live changes.

mod autopilot;
mod check;
mod dry_run;
mod overrides;
mod permissions;
mod providers;
mod version;

pub use check::{Checked, before_deploy, check};
pub use dry_run::Purpose;
pub use overrides::is_default;
