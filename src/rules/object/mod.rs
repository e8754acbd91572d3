//! What holds for any object.

pub mod ambiguous_merge;
pub mod cluster_scope;
pub mod duplicate_object;
pub mod forbidden_kind;
pub mod invalid_annotation;
pub mod name_length;
