//! What `gatefold test` does: it runs gator suites, or judges manifests by a package's policies.

mod assertion;
mod filter;
mod judging;
mod manifests;
mod packages;
mod selection;
mod suites;
mod totals;

pub use filter::Filter;
pub use judging::Judging;
pub use manifests::{Judged, Manifests};
pub use packages::Packages;
pub use selection::{named, run_cases};
pub use suites::{Case, Outcome};
pub use totals::{Fate, Totals};
