//! Shows that the cluster enforces what it stores. Status outlives Gatekeeper, and says nothing of
//! its webhooks, which fail open by default.

mod bindings;
mod claim;
mod data;
mod mutation;
mod prove;
mod standing;
mod surroundings;
mod validation;

pub use bindings::binding_is_taken;
pub use claim::{Claim, Verdict as Enforcement, policy_of};
pub use data::await_data;
pub use prove::prove;
pub use standing::enforcement;
