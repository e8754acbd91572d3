//! The way to a cluster: the API server's client, and the user's tools as child processes.

mod client;
mod errors;
mod kubeconfig;
pub mod program;
mod tool;

pub use client::Cluster;
pub use kubeconfig::Destination;
