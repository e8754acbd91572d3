//! The way to a cluster: the API server's client, and the user's tools as child processes.

mod client;
mod connect;
mod errors;
mod process_group;
pub mod program;
mod tool;
mod withholding;

pub use client::Cluster;
pub use connect::Destination;
