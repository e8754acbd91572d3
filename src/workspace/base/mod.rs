//! The version of a repository that a change is judged against, and its packages beside today's.

mod checkout;
mod choice;
mod comparison;
mod fixtures;
mod git;
mod loose;
mod neighbours;
mod pair;
mod parts;
mod references;

pub use choice::{Base, BaseChoice};
pub use comparison::Comparison;
pub use parts::Reach;
