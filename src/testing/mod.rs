//! What `gatefold test` does: it runs gator suites, or judges manifests by a package's policies.

mod assertion;
mod filter;
mod manifests;
mod packages;
mod suites;
mod totals;

pub use filter::Filter;
pub use manifests::{Judged, Manifests};
pub use packages::Packages;
pub use suites::{Case, Outcome, run_suites};
pub use totals::{Fate, Totals};
