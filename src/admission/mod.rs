//! Admission rules, and how to narrow the ones that GKE Autopilot refuses.

mod catalog;
mod fallback;
mod hook;
mod rewrite;
mod rule;

pub use catalog::{Catalog, Guess};
pub use hook::{Hook, has_distinct_names, hooks};
pub use rewrite::{Rewrites, record_edit};
pub use rule::{RESTRICTED, is_restricted};
pub use {
    catalog::ServedResource,
    fallback::{Narrowed, for_autopilot, is_refused_by_autopilot},
};
