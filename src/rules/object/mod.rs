//! What holds for any object.

pub mod ambiguous_merge;
pub mod cluster_scope;
pub mod duplicate_object;
pub mod forbidden_kind;
pub mod invalid_annotation;
pub mod name_length;
pub mod null_field;
pub mod object_metadata;
pub mod object_schema;
pub mod object_type;
pub mod repeated_key;
pub mod unjudged;
pub mod unknown_field;
pub mod unserved_kind;
