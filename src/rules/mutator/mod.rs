//! Mutators, and the expansion templates that work with them.

pub mod expansion_source;
pub mod immutable_field;
pub mod invalid_expansion;
pub mod invalid_mutator;
pub mod mutator_conflict;
pub mod mutator_field;
