//! Admission rules, and how to narrow the ones that GKE Autopilot refuses.

mod catalog;
mod hook;
mod rewrite;
mod rule;

pub use catalog::{Catalog, Guess};
pub use hook::{Hook, hooks, serves_gatekeeper};
pub use rewrite::{Rewrite, Rewrites};
pub use rule::{RESTRICTED, is_restricted};
