//! OpenAPI as Kubernetes applies it to a custom resource: which schemas it takes, and which values.
//!
//! Everything here reads [`Node`](crate::yaml::Node)s, so a valid value costs one walk and no copy.

mod format;
mod keyword;
mod kinds;
mod model;
mod pattern;
pub mod placeholder;
mod stored;
mod structural;
mod validate;
mod violation;

pub use format::{Format, is_dns_label};
pub use keyword::{Type, field_name};
pub use model::{Dialect, Schema};
pub use pattern::Pattern;
pub use stored::{defaults_in_lists, stored};
pub use structural::{Flaw, FlawKind, flaws};
pub use validate::validate;
pub use violation::{Meant, Problem, Violation, shown};
