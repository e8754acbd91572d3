//! Values that the API server stores in another form than they were written in.

pub mod ca_bundle;
pub mod cluster_ip;
pub mod crd_status;
pub mod creation_timestamp;
pub mod fractional_bytes;
pub mod gateway_defaults;
pub mod preserve_unknown_fields;
pub mod quantity;
pub mod schema_defaults;
