//! gatefold makes an OPA Gatekeeper policy package deploy on the first try.
//!
//! Its interface is the command line and the KRM function contract; see the README. The modules are
//! private, and are listed here by layer: each imports only from those above it.

mod yaml;

mod secrets;

mod krm;

mod line_diff;
mod near_miss;
mod printable;

mod schema;

mod finding;

mod config;
mod gatekeeper;

mod live;

mod engine;

mod applier;

mod graph;

mod admission;

mod policy;

mod layout;

mod change;

mod rules;

mod cluster;

mod deploy;

mod recipe;

mod store;
mod workspace;

mod testing;

mod forecast;

mod operations;

mod report;

mod cli;

#[cfg(test)]
#[path = "../tests/sim/mod.rs"]
mod sim;

#[cfg(feature = "fuzzing")]
pub mod fuzzing;

/// Runs the `gatefold` program with the arguments and standard streams of this process.
pub fn run() -> std::process::ExitCode {
    // A panic has been reported by then. Its own exit code is none of ours.
    std::panic::catch_unwind(cli::run).unwrap_or(std::process::ExitCode::from(2))
}
