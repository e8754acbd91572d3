//! A manifest as the API server of Kubernetes 1.34 completes it, on its way to a validating webhook.
//!
//! What has another shape than its type is left as it is.

mod cluster;
mod creation;
mod decoding;
mod defaults;
mod fields;
mod json;
mod plugins;
mod pod;
mod resources;
mod service;
mod strategy;

pub use cluster::{Cluster, Draw, Settings};
pub use creation::{create, receive};
pub use decoding::decode;
pub use defaults::label_namespace;
pub use fields::is_completed;
pub use plugins::TOKEN_VOLUME;
pub use strategy::store_namespace;
