//! Plays a change in the order of a controller, which runs no trial, and judges each state on the way.
//!
//! Writes that follow each other within a moment count as one step. A state between two steps lasts
//! seconds, or for good if a later step is refused.

mod advice;
mod check;
mod commits;
mod doubts;
mod handover;
mod ladder;
mod misfit;
mod moment;
mod order;
mod overlap;
mod risk;
mod run;
mod scaffold;
mod stalls;
mod supports;

pub use advice::{Unsafe, unsafe_changes};
pub use doubts::{Undecided, moving_checks};
pub use order::Order;
#[cfg(test)]
pub use {commits::fewest_commits, run::risks};
