//! The way to a cluster: the API server's client, and kpt as a child process.

mod client;
mod errors;
mod kpt;
mod kubeconfig;

pub use client::Cluster;
pub use kubeconfig::Destination;
