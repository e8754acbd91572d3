//! What Flux, Argo CD or Config Sync owns of a package. It is only read: `diff` is the one user.

mod extent;
mod owner;
mod syncs;

pub use owner::Controlled;
