//! Rules about the change from a base.

mod place;
pub mod unsafe_change;
pub mod weaker_enforcement;
