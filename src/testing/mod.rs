//! What `gatefold test` does: it runs gator suites, or judges manifests by a package's policies.

mod assertion;
mod manifests;
mod suites;

pub use manifests::{Judged, Manifests};
pub use suites::{Case, Outcome, run_suites};
