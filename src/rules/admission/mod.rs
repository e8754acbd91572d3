//! Admission rules, and what a rewritten one no longer sees.

pub mod autopilot;
pub mod guessed_plural;
pub mod policy_coverage;
pub mod webhook_coverage;
