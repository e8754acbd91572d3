//! What Kubernetes' libraries read from text, by Go's rules and with its words for a fault.

pub mod named_format;
pub mod network;
pub mod quantity;
pub mod semver;
pub mod time;
pub mod url;
