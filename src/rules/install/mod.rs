//! How Gatekeeper itself is set up, and what that means for the policies.

pub mod gatekeeper_version;
pub mod ignore_label;
pub mod invalid_provider;
pub mod inventory_sync;
pub mod lock_out;
pub mod missing_provider;
pub mod never_sent;
pub mod unread_config;
