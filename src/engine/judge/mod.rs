//! Judges objects as Gatekeeper does. It uses no network, and each evaluation has a limit of time
//! and of memory.

mod api_server;
mod assumption;
mod constraint;
mod constraints;
mod cores;
mod custom_kinds;
mod expansion;
mod judgement;
mod mutator;
mod patience;
mod policy_set;
mod program;
mod questions;
mod reach;
mod replicas;
mod review;
mod route;
mod surroundings;
mod trace;
mod validity;
mod venue;
mod verdicts;

pub use constraint::Constraint;
pub use cores::on_all_cores;
pub use judgement::Judgement;
pub use policy_set::{ADMISSION_REVIEW, PolicySet};
pub use program::{Lookups, TemplateProgram};
pub use review::placed;
pub use surroundings::Surroundings;
pub use trace::{Skip, Step, Trace};
pub use validity::refusal;
pub use venue::Venue;
