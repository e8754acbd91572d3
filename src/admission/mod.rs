//! Admission rules, and how to narrow the ones that GKE Autopilot refuses.

mod catalog;
#[allow(dead_code, reason = "deploy/ does not call it yet")]
mod fallback;
mod hook;
mod rewrite;
mod rule;

pub use catalog::{Catalog, Guess};
pub use hook::{Hook, has_distinct_names, hooks};
pub use rewrite::{Rewrites, record_edit};
pub use rule::{RESTRICTED, is_restricted};
#[allow(unused_imports, reason = "deploy/ does not call it yet")]
pub use {
    catalog::ServedResource,
    fallback::{Narrowed, for_autopilot, is_refused_by_autopilot},
};
