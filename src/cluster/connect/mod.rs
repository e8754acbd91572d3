//! From a kubeconfig to a client, by kubectl's rules.

mod authorization;
mod credentials;
mod destination;
mod exec;
mod kubeconfig;
mod oidc;
mod p521;
mod proxy;
mod route;
mod tls;
mod transport;
mod trust;

pub use destination::Destination;
pub use transport::Client;
